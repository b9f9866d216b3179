"""Measurements and targets, to verdicts and explanations."""

"""Sentences that say why a check fails, and that more than one check needs."""

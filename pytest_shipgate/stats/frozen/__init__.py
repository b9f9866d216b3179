"""Hashes and half samples. Stored baselines depend on them, so their results may never change."""

"""The stored baseline, in the working tree and in git."""

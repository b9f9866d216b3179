"""Signs that a file is read wrongly, above all in ways that would pass a bad model."""

"""Each file format, read into a table."""

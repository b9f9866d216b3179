"""Score files and arrays, brought to one in-memory form. Only this package knows Polars."""

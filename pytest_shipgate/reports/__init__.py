"""Results, written for terminals, files and CI hosts."""

"""Statistics on NumPy arrays. Nothing here does I/O or checks its input."""

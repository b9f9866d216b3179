"""The gate as pytest tests. Only this package and `plugin` know pytest."""

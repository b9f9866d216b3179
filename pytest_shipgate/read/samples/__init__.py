"""The third stage: a table's rows as samples, each with its truth, key and fold."""

"""The last stage: which cells hold which class's scores."""

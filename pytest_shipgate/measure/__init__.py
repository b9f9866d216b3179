"""Everything that needs a class's rows. It finds facts, and judges nothing."""

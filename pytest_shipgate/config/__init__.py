"""`shipgate.yaml`, read into frozen settings that know their line."""

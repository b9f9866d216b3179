"""The checks. They need no rows: they turn what was measured into findings, and waivers excuse some of those."""

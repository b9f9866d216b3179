"""A file for each check. A check needs no rows: it goes from a layer's facts to findings, and changes nothing."""

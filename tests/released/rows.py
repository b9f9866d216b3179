"""Made-up scores that are the same on every machine: whole-number arithmetic on Python's own stable `random()`."""

import random

import polars as pl

NAMES = ("kick", "snare", "hat")
STRONG, FAIR, WEAK = 400, 280, 90  # how far a class's positives score above its negatives, in thousandths


def made_up(size=900, skills=(STRONG, STRONG, STRONG), seed=1):
    """A wide table: `id`, `label`, `fold`, `site`, `take`, and `p_CLASS` for each class."""
    draw = random.Random(seed).random
    rows = []
    for number in range(size):
        label = NAMES[int(draw() * 3)]
        row = {"id": f"clip{number}", "label": label, "fold": number % 5}
        row |= {"site": ("north", "south", "east")[int(draw() * 2.05)], "take": f"take{number // 3}"}
        for name, skill in zip(NAMES, skills, strict=True):
            noise = sum(int(draw() * 200) for _ in range(3))
            row[f"p_{name}"] = (noise + skill * (label == name)) / 1000
        rows.append(row)
    return pl.DataFrame(rows)


def as_long(rows):
    """A row for each sample and class, best first."""
    return pl.DataFrame(
        {"id": row["id"], "label": row["label"], "fold": row["fold"], "guess": name, "score": row[f"p_{name}"]}
        for row in rows.to_dicts()
        for name in sorted(NAMES, key=lambda name, row=row: -row[f"p_{name}"])
    )

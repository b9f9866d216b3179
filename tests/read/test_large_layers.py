"""Large files and rare classes take other paths than small ones. Every layout must still count alike, in any order."""

import numpy as np
import polars as pl
import pytest

from tests.helpers import by_name, gate

ROWS, NAMES = 40_000, np.array(["common", "some", "rare", "rarest"])
rng = np.random.default_rng(0)
LABEL = rng.choice(4, ROWS, p=[0.9, 0.0965, 0.0025, 0.001])
TRUE = LABEL[:, None] == np.arange(4)
SCORE = (1 / (1 + np.exp(4 - rng.normal(size=(ROWS, 4)) - TRUE * [6, 4, 5, 3]))).round(3)
ALL, HIGH, TOP = np.ones((ROWS, 4), bool), SCORE > [0, 0.1, 0.27, 0.27], np.arange(4) == SCORE.argmax(axis=1)[:, None]
KNOWN = rng.random((ROWS, 4)) < [1, 0.9, 0.5, 1]
SAMPLES = pl.DataFrame({"id": np.arange(ROWS), "fold": rng.integers(5, size=ROWS), "label": NAMES[LABEL]})
WIDE = SAMPLES.hstack(pl.DataFrame(SCORE, [f"p_{name}" for name in NAMES]))
FLAGS = pl.DataFrame(np.where(KNOWN, TRUE, np.nan), [f"is_{name}" for name in NAMES]).fill_nan(None)


def pairs(kept):
    row, code = kept.nonzero()
    return SAMPLES[row].with_columns(guess=NAMES[code], score=SCORE[kept], ok=TRUE[kept])


LONG, SPARSE = "columns: {class: guess}", "columns: {class: guess}\nblank_scores: unscored"
JUDGED = "columns: {class: guess, correct: ok}"
# The scores, the truth, the keys, which pairs can fire, and which are judged.
LAYOUTS = {
    "wide": (WIDE, None, "", ALL, ALL),
    "wide with truth": (WIDE.drop("label", "fold"), SAMPLES, "", ALL, ALL),
    "hidden labels": (
        WIDE.drop("label").hstack(FLAGS),
        None,
        'columns: {label: "is_{class}", score: "p_{class}"}\nblank_labels: skip',
        ALL,
        KNOWN,
    ),
    "matrix": (SAMPLES.with_columns(score=SCORE), None, f"class_names: {NAMES.tolist()}", ALL, ALL),
    "long": (pairs(HIGH).drop("ok"), None, LONG, HIGH, ALL),
    "long with repeats": (pl.concat([pairs(HIGH)] * 2).drop("ok"), None, LONG, HIGH, ALL),
    "long with truth": (pairs(HIGH & ~TOP).select("id", "guess", "score"), SAMPLES, SPARSE, HIGH & ~TOP, ALL),
    "judged": (pairs(HIGH).drop("label"), None, JUDGED, HIGH, HIGH),
    "judged in part": (
        pairs(HIGH).drop("label").with_columns(pl.when(pl.Series(KNOWN[HIGH])).then("ok")),
        None,
        f"{JUDGED}\nblank_labels: skip",
        HIGH,
        HIGH & KNOWN,
    ),
    "argmax": (WIDE, None, "decide: argmax", SCORE.max(axis=1, keepdims=True) == SCORE, ALL),
}


def judged(folder, layout, goal, seed=None):
    scores, truth, keys, *_ = LAYOUTS[layout]
    for offset, (name, frame) in enumerate((("s", scores), ("t", truth))):
        if frame is not None:
            frame = frame if seed is None else frame.sample(fraction=1, shuffle=True, seed=seed + offset)
            frame.write_parquet(folder / f"{name}.parquet")
    return by_name(gate(folder, f"scores: s.parquet\n{keys}\n{goal}" + "\ntruth: t.parquet" * (truth is not None)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_shuffled_file_gives_the_plain_counts(tmp_path, layout):
    *_, scored, counts = LAYOUTS[layout]
    fires = scored & (SCORE >= 0.3)
    outcomes = {"tp": fires & TRUE, "fp": fires & ~TRUE, "fn": ~fires & TRUE, "tn": ~fires & ~TRUE}
    found = judged(tmp_path, layout, "threshold: 0.3", seed=1)
    for outcome, rows in outcomes.items():
        assert [found[name]["held_out"][outcome] for name in NAMES] == (rows & counts).sum(axis=0).tolist()


@pytest.mark.parametrize("goal", ["precision: 0.8", "recall: 0.8", "fpr: 0.01"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_shuffling_changes_no_word_of_a_class_s_report(tmp_path, layout, goal):
    assert judged(tmp_path, layout, goal, seed=1) == judged(tmp_path, layout, goal)

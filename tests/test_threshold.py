"""A threshold that is printed, or made portable, decides every row as the exact one does."""

import pickle
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_shipgate import calibrate
from pytest_shipgate.policy import load_policy


def parted(positive, negative, **keys):
    """A class whose positives all have one score, and whose negatives all have another."""
    keys = {"floor": None, "lower_is_better": bool(positive < negative)} if "threshold" not in keys else keys
    return calibrate([1, 0] * 50, np.array([positive, negative] * 50), precision=0.8, **keys)


def printed(result):
    return re.search(r"pass +80% +50 +(?:<= ?)?(\S+)", repr(result))[1]


@pytest.mark.parametrize(
    ("value", "neighbour", "text"),
    [
        (2 / 3, 1 / 3, "0.6"),
        (2 / 3, 0.66661, "0.66666"),
        (0.99999997, 0.9999998, "0.9999999"),
        (-0.1234, -0.1241, "-0.124"),
        (169.0, 168.0, "169"),
        (0.0, -1.0, "0"),
        (3.2e-9, 1e-9, "3e-09"),
    ],
)
def test_a_threshold_is_rounded_toward_its_neighbour(value, neighbour, text):
    assert printed(parted(value, neighbour)) == text


def test_a_distance_is_rounded_up():
    assert printed(parted(1 / 3, 0.35)) == "0.34"


def test_a_typed_threshold_keeps_its_digits():
    assert printed(parted(0.9, 0.1, threshold=0.123456)) == "0.123456"


def test_a_pickle_keeps_the_neighbour():
    assert printed(pickle.loads(pickle.dumps(parted(2 / 3, 1 / 3)))) == "0.6"


@settings(max_examples=60)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_the_text_lies_between_the_two_scores(pair):
    low, high = sorted(pair)
    assert low < float(printed(parted(high, low))) <= high
    assert low <= float(printed(parted(low, high))) < high


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=2, max_size=2, unique=True))
def test_it_also_does_for_a_service_in_float32(pair):
    low, high = np.sort(np.float32(pair))
    assert low < np.float32(printed(parted(high, low))) <= high


@given(st.floats(-1e30, 1e30), st.floats(1e-9, 1))
def test_a_portable_threshold_parts_two_scores_in_every_arithmetic(threshold, gap):
    below = threshold - gap * max(abs(threshold), 1e-3)
    portable = parted(threshold, below).portable_threshold
    assert portable is not None or gap < 1e-6
    for cast_score in (float, np.float32) if portable is not None else ():
        for cast_threshold in (float, np.float32):
            assert float(cast_score(below)) < float(cast_threshold(portable)) < float(cast_score(threshold))


@pytest.mark.parametrize(
    ("positive", "negative", "portable"),
    [(0.6, 0.5, 0.55), (0.2, 0.3, 0.25), (1.0, -3.0, -1.0), (0.6, 0.6 - 1e-12, None)],
)
def test_a_portable_threshold_lies_half_way_if_float32_can_part_the_scores(positive, negative, portable):
    assert parted(positive, negative).portable_threshold == portable


@pytest.mark.parametrize(
    ("negative", "floor", "portable"),
    [(0, 0, 0.3), (0.1, 0.5, 0.55), (-np.inf, 0, 0.599999), (-np.inf, None, 0.599999)],
)
def test_it_stays_over_the_floor_and_close_to_the_lowest_score_of_a_file(negative, floor, portable):
    assert calibrate([1, 0] * 50, [0.6, negative] * 50, precision=0.8, floor=floor).portable_threshold == portable


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize(
    "stored", [lambda live: live.round(1), lambda live: live.astype(np.float16).astype(np.float32)]
)
def test_a_policy_fires_on_the_live_scores_of_the_rows_that_the_rounded_file_fired_on(project, stored, lower):
    label = np.arange(600) % 2
    live = 100 + np.random.default_rng(0).normal(label * (-0.3 if lower else 0.3), 0.1)
    pl.DataFrame({"label": label, "score": stored(live)}).write_parquet("s.parquet")
    project.write("shipgate.yaml", f"layers: {{m: {{scores: s.parquet, precision: 0.9, lower_is_better: {lower}}}}}")
    threshold = project.run("--shipgate-report=policy:policy.json").classes["positive"]["threshold"]
    graded = (stored(live) <= threshold if lower else stored(live) >= threshold).tolist()
    policy = load_policy("policy.json")
    for scores in (live, live.astype(np.float32), stored(live)):
        assert [bool(policy.fired("m", {"positive": score})) for score in scores] == graded


@pytest.mark.parametrize("shift", [0, -5, 1 - 1e-9])
def test_a_threshold_copied_from_a_report_decides_as_the_gate_did(project, shift):
    label = np.arange(600) % 2
    score = (
        shift + (1e-9 if shift > 0 else 1) * np.where(label, 2 + (np.arange(600) % 6 == 1), np.arange(600) % 4 // 2) / 3
    )
    pl.DataFrame({"label": label, "score": score}).write_parquet("s.parquet")
    project.write("shipgate.yaml", "layers: {m: {scores: s.parquet, precision: 0.9}}")
    run = project.run("-v", "--shipgate-report=md:gate.md")
    printed = re.search(r"positive pass 90% 300 (\S+)", run.text)[1]
    assert (score >= float(printed)).tolist() == (score >= run.classes["positive"]["threshold"]).tolist()
    assert f"| {printed} |" in project.read("gate.md")


def test_counted_rows_are_floored_so_their_policy_stays_on_the_grid(project):
    rows = [f"{fold},{label},{score},100" for fold in range(5) for label, score in ((1, 0.75), (0, 0.5))]
    project.write("s.csv", "\n".join(["fold,label,score,n", *rows]))
    project.write("shipgate.yaml", "layers: {m: {scores: s.csv, columns: {count: n}, precision: 0.9}}")
    project.run("--shipgate-report=policy:policy.json")
    assert load_policy("policy.json").thresholds("m") == {"positive": 0.749999}

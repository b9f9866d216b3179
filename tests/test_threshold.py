import pickle
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.threshold import Threshold, fires_at, safe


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
    assert safe(Threshold(value, neighbour)) == text


def test_a_distance_is_rounded_up():
    assert fires_at(Threshold(1 / 3, 0.35, lower_is_better=True)) == "score <= 0.34"


def test_a_typed_threshold_keeps_its_digits():
    assert safe(Threshold(0.123456)) == "0.123456"


def test_a_pickle_keeps_the_neighbour():
    assert safe(pickle.loads(pickle.dumps(Threshold(2 / 3, 1 / 3)))) == "0.6"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True))
def test_the_text_lies_between_the_two_scores(pair):
    low, high = sorted(pair)
    assert low < float(safe(Threshold(high, low))) <= high
    assert low <= float(safe(Threshold(low, high, lower_is_better=True))) < high


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False, width=32), min_size=2, max_size=2, unique=True))
def test_it_also_does_for_a_service_in_float32(pair):
    low, high = np.sort(np.float32(pair))
    assert low < np.float32(safe(Threshold(float(high), float(low)))) <= high


@pytest.mark.parametrize("shift", [0, -5, 1 - 1e-9])
def test_a_threshold_copied_from_a_report_decides_as_the_gate_did(project, shift):
    label = np.arange(600) % 2
    score = (
        shift + (1e-9 if shift > 0 else 1) * np.where(label, 2 + (np.arange(600) % 6 == 1), np.arange(600) % 4 // 2) / 3
    )
    pl.DataFrame({"label": label, "score": score}).write_parquet("s.parquet")
    project.write("shipgate.yaml", "layers: {m: {scores: s.parquet, precision: 0.9}}")
    run = project.run("--shipgate-report=md:gate.md")
    printed = re.search(r"positive pass 90% 300 (\S+)", run.text)[1]
    assert (score >= float(printed)).tolist() == (score >= run.classes["positive"]["threshold"]).tolist()
    assert f"| {printed} |" in project.read("gate.md")

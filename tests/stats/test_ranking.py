"""The figures that a baseline tracks, read from the file that a run writes."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import yaml
from sklearn.metrics import roc_curve

from pytest_shipgate.config.parse import load_config
from pytest_shipgate.measure.layer import measure_snapshots
from pytest_shipgate.measure.one_class import Tracking
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from tests.baseline.oracle import figures, mean_recall, spans
from tests.oracle import fnv1a, replicate_bits, splitmix64
from tests.stats import design_oracle as oracle
from tests.stats.cases import RATES, Case, every_design, every_rate, gate_cases, level_of

pytestmark = pytest.mark.usefixtures("without_fragility")

ROUNDING = 5.1e-6  # a baseline keeps five decimals
GOALS = {"precision": {"precision": 0.9}, "recall": {"recall": 0.8}, "fpr": {"fpr": 0.002}}


def expected_score(case, half=None):
    negatives = [row.weight for row in case.rows() if not row.truth]
    level = level_of(case.rate, case.t)
    return oracle.ranking_score(case.rows(half), case.rate, level, case.floor, sum(negatives) / len(negatives))


def expected_window(case, threshold):
    rows, level = case.rows(), level_of(case.rate, case.t)
    negatives = [row for row in rows if not row.truth]
    odds = sum(row.weight for row in rows if row.truth) / sum(row.weight for row in negatives)
    rate = min(0.5, {"precision": odds * (1 - level) / level, "fpr": level, "recall": odds}[case.rate])
    if threshold is not None:
        rate = oracle.rates(rows, oracle.at(threshold))["fpr"]
    return [rate, (rate * len(negatives) + 1) ** 0.5 / len(negatives)]


@every_design
@every_rate
def test_the_tracked_figures_equal_their_definitions(project, design, rate):
    cases = [Case(seed, design, rate, sizes=(8, 40, 40, 300)) for seed in range(10)]
    for case in cases:
        case.t = case.pick(0.1, 0.6, 0.95, 0.995)
    for case, found in zip(cases, gate_cases(project, cases, baseline=True), strict=True):
        assert found["tracked"]["ranking"] == pytest.approx(expected_score(case), abs=ROUNDING)
        for half in (0, 63) if design != "counted" else ():
            assert found["replicates"][2][half] == pytest.approx(expected_score(case, half), abs=ROUNDING)
        assert list(found["window"].values()) == pytest.approx(expected_window(case, found["threshold"]))
        for key, span in spans(**found["window"]).items():
            for place, half in [(0, None)] if design == "counted" else [(0, None), (1, 0), (64, 63)]:
                expected = mean_recall(case.rows(half), *span, case.floor)
                assert figures(found)[key][place] == pytest.approx(expected, abs=ROUNDING)


@pytest.mark.parametrize("design", ["plain", "groups and weights"])
def test_the_rates_at_a_locked_threshold_equal_those_of_the_rows(project, design):
    cases = [Case(seed, design, "recall") for seed in range(10)]
    for case in cases:
        case.locked = case.pick(-1.0, 1.0, 99.0)
    for case, found in zip(cases, gate_cases(project, cases, baseline=True), strict=True):
        assert list(found["tracked"]) == ["recall", "fpr"]
        for (rate, value), replicates in zip(found["tracked"].items(), found["replicates"], strict=True):
            expected = [oracle.rates(case.rows(half), oracle.at(case.locked))[rate] or 0 for half in (None, 7)]
            assert [value, replicates[7]] == pytest.approx(expected, abs=ROUNDING)


def tracked(project, frame, goals, **columns):
    """For each goal, its tracked figures: the value on all rows, and then that of each half sample."""
    frame.write_parquet("s.parquet")
    layers = {name: {"scores": "s.parquet", "columns": dict(columns), **keys} for name, keys in goals.items()}
    project.write("shipgate.yaml", yaml.safe_dump({"baseline": "base.json", "layers": layers}))
    (project.path / "base.json").unlink(missing_ok=True)
    project.run("--shipgate-update", "--tb=no")
    found = {}
    for name, classes in json.loads(project.read("base.json"))["layers"].items():
        pairs = zip(classes["positive"]["tracked"].values(), classes["positive"]["replicates"], strict=True)
        found[name] = [[value, *replicates] for value, replicates in pairs]
    return found


def test_the_ranking_score_of_a_large_rare_class_equals_its_definition(project):
    rng = np.random.default_rng(0)
    truth = rng.random(20_000) < 0.004
    score = rng.normal(10 + 2.5 * truth)
    found = tracked(project, pl.DataFrame({"label": truth, "score": score}), GOALS)
    rows = [oracle.Row(*pair, fold=0, group=0, weight=1) for pair in zip(score.tolist(), truth.tolist(), strict=True)]
    for rate in RATES:
        expected = oracle.ranking_score(rows, rate, GOALS[rate][rate], floor=0, typical_negative=1)
        assert 0 < expected < 1
        assert found[rate][2][0] == pytest.approx(expected, abs=ROUNDING)


@pytest.mark.parametrize("decimals", [1, 3, 12])
def test_recall_at_the_same_false_positives_of_a_large_class_is_the_area_under_its_curve(project, decimals):
    """It has many blocks of rows, with and without ties."""
    rng = np.random.default_rng(0)
    truth, weights = rng.random(30_000) < 0.2, rng.uniform(1, 3, 30_000)
    score = rng.normal(10 + 2.5 * truth).round(decimals)
    frame = pl.DataFrame({"label": truth, "score": score, "w": weights})
    found = tracked(project, frame, {"model": {"precision": 0.8}}, weight="w")["model"]
    window = json.loads(project.read("base.json"))["layers"]["model"]["positive"]["window"]
    last_half = np.array([replicate_bits(str(row)) >> 63 for row in range(30_000)])
    for place, times in ((0, 1), (64, last_half)):
        fpr, recall, _ = roc_curve(truth, score, sample_weight=weights * times)
        for index, (low, high) in enumerate(spans(**window).values()):
            rates = low + (high - low) * (np.arange(100_000) + 0.5) / 100_000
            assert found[index][place] == pytest.approx(np.interp(rates, fpr, recall).mean(), abs=2 * ROUNDING)


def test_counted_rows_vary_as_their_expanded_rows_do(project):
    rng = np.random.default_rng(1)
    truth = rng.random(600) < 0.3
    frame = pl.DataFrame({"label": truth, "score": rng.normal(truth * 2.0).round(1), "fold": np.arange(600) % 5})
    counts = rng.integers(1, 100, 600)
    counted = tracked(project, frame.with_columns(n=counts), GOALS, count="n")
    expanded = tracked(project, frame[np.arange(600).repeat(counts)], GOALS)
    for rate in RATES:
        for ours, theirs in zip(counted[rate], expanded[rate], strict=True):
            assert ours[0] == theirs[0]
            assert np.std(ours[1:]) == pytest.approx(np.std(theirs[1:]), rel=0.35)


def precision_in_format_2(project):
    layer = load_config(project.path / "shipgate.yaml", "shipgate.yaml").layers["locked"]
    layer = replace(layer, classes={"positive": layer.settings("positive")})
    with Progress() as progress:
        snapshots = measure_snapshots(layer, read_layer(layer.source, ()), Tracking(format=2), progress)
    figure = snapshots["positive"].tracked["precision"]
    return [figure.value, *figure.replicates]


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        (None, [0.792887, 0.790688, 0.811995, 0.806762, 0.720984, 0.714022, 0.805042, 0.805825, 0.670868, 0.66756]),
        ("count", [0.79648, 0.791954, 0.81868, 0.813476, 0.724034, 0.715509, 0.806828, 0.814876, 0.679047, 0.668022]),
        ("weight", [0.79648, 0.801288, 0.81868, 0.827809, 0.724311, 0.723205, 0.806828, 0.814173, 0.679047, 0.686587]),
    ],
)
def test_the_stored_figures_are_pinned(project, role, expected):
    """Stored baselines depend on these values. They may never change."""
    # The scores come from the fixed hashes, since NumPy's random streams may change.
    hashes = np.array([splitmix64(fnv1a(str(row))) for row in range(3000)], np.uint64)
    truth = hashes % np.uint64(5) == 0
    score = (hashes >> np.uint64(54)) / 1024 + 0.7 * truth
    frame = pl.DataFrame({"label": truth, "score": score, "fold": np.arange(3000) % 5, "n": 1 + np.arange(3000) % 3})
    goals = {name: keys | {"floor": "none"} for name, keys in GOALS.items()}
    goals["locked"] = {"recall": 0.5, "threshold": 0.9}
    found = tracked(project, frame, goals, **({role: "n"} if role else {}))
    # Format 3 stores the ranking score last, and no precision, so that is measured as format 2 has it.
    stored = [*(found[name][-1] for name in GOALS), found["locked"][0], precision_in_format_2(project)]
    ends = [figure[index] for figure in stored for index in (0, 64)]
    assert ends == pytest.approx(expected, abs=ROUNDING + 5e-7)

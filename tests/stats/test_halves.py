"""The hashes that make folds and half samples, and the calibration of each half sample."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate import calibrate
from pytest_shipgate.stats.halves import half_binomial
from pytest_shipgate.stats.hashing import fold_of, hash_positions, hash_texts, replicate_bits, splitmix64
from tests import oracle
from tests.stats.cases import Case, every_rate, gate_cases


def hashed(keys):
    encoded = [key.encode() for key in keys]
    return hash_texts(np.frombuffer(b"".join(encoded), np.uint8), np.array([len(key) for key in encoded]))


@given(st.lists(st.text(max_size=40), min_size=1))
def test_hashes_equal_the_plain_implementation(keys):
    assert fold_of(hashed(keys), 7).tolist() == [oracle.fold_of(key, 7) for key in keys]
    assert replicate_bits(hashed(keys)).tolist() == [oracle.replicate_bits(key) for key in keys]


@pytest.mark.parametrize("size", [1, 10, 11, 100, 101, 999, 20_001])
def test_a_position_hashes_as_its_text(size):
    assert hash_positions(size).tolist() == [oracle.fnv1a(str(position)) for position in range(size)]


def test_the_hashes_are_pinned():
    """Stored baselines depend on these values. The first two lines are the algorithms' published test values."""
    assert hashed(["a", "foobar"]).tolist() == [0xAF63DC4C8601EC8C, 0x85944171F73967E8]
    assert splitmix64(np.zeros(1, np.uint64)).tolist() == [0xE220A8397B1DCDAF]
    keys = hashed(["0", "7", "clip-001", "Mönch"])
    assert fold_of(keys, 1000).tolist() == [231, 550, 543, 166]
    assert replicate_bits(keys).tolist()[2:] == [703791343354942107, 9080377330014836413]
    assert half_binomial(np.array([1, 9, 64, 10**6]), keys)[:, :3].tolist() == [
        [0, 0, 1],
        [6, 3, 4],
        [33, 26, 31],
        [500090, 500964, 500534],
    ]


@pytest.mark.parametrize("count", [1, 5, 64, 65, 10**6])
def test_counted_rows_draw_half_binomials(count):
    draws = half_binomial(np.full(2000, count), hash_positions(2000))
    assert 0 <= draws.min() <= draws.max() <= count
    assert draws.mean() == pytest.approx(count / 2, abs=0.02 * count**0.5)
    assert draws.var(axis=1, ddof=1).mean() == pytest.approx(count / 4, rel=0.02)


def recall_of_half(case, half):
    """The held-out recall of a half sample that is calibrated as a file of its own, or -1 if it fails."""
    score, truth, fold, group, weight = map(np.array, zip(*case.rows(half), strict=True))
    design = {"groups": group} if case.grouped else {}
    design |= {} if case.weights is None else {"weights": weight}
    doubled = {"reason": "a half sample has each row twice", "checks": ["reading"]}
    result = calibrate(truth, score, folds=fold, waive=doubled, **design, **case.keys)
    if not result.passed:
        return -1
    found = np.average(np.array(score) >= result.threshold, weights=np.array(truth) * np.array(weight))
    return min(result.held_out.recall, found)  # a limit holds at the threshold to ship too


def good_case(design, rate, locked):
    case = Case(0, design, rate, sizes=(600,), prevalences=(None,))
    if case.grouped:
        case.group = np.arange(600) // 3
        case.fold = case.group % case.folds
    case.truth = case.rng.random(600) < 0.5
    case.score, case.floor, case.t = case.rng.normal(2.0 * case.truth).round(2), -np.inf, 0.62
    case.locked = 1.0 if locked else None
    if case.weights is not None:  # the heaviest row is that of the whole file, so let each half have it
        case.weights, case.sampled_by = np.where(case.truth, 1, 1.5), None
    return case


@pytest.mark.parametrize("locked", [False, True], ids=["searched", "locked"])
@pytest.mark.parametrize("design", ["plain", "groups and weights"])
@every_rate
def test_a_pass_is_fragile_from_the_limit_that_its_ninth_worst_half_sample_misses(project, design, rate, locked):
    cases = [good_case(design, rate, locked) for _ in range(2)]
    ninth = sorted(recall_of_half(cases[0], half) for half in range(64))[8]
    for case, step in zip(cases, (-1e-6, 1e-6), strict=True):
        case.extra = {"min_recall": ninth + step}
    found = gate_cases(project, cases)
    assert [(entry["status"], entry["fragile"]) for entry in found] == [("pass", False), ("pass", True)]


@pytest.mark.parametrize("keys", [{}, {"trim": True}, {"strict": True}], ids=str)
def test_format_1_compares_the_plain_calibration_of_each_doubled_half(project, keys):
    """Against a baseline that holds the oracle's recalls, the paired test finds no noise."""
    truth = np.arange(80) % 2 == 0
    score, fold = np.random.default_rng(0).normal(5 + 2.0 * truth).round(1), np.arange(80) % 3
    rows, recalls = list(zip(score.tolist(), truth.tolist(), fold.tolist(), strict=True)), []
    for half in range(64):
        kept = [row for index, row in enumerate(rows) if oracle.replicate_bits(str(index)) >> half & 1] * 2
        recalls.append(oracle.calibrate(kept, 0.7, 5, **keys)["held_out_tp"] / sum(row[1] for row in kept))
    pl.DataFrame({"label": truth, "score": score, "fold": fold}).write_csv("s.csv")
    target = (
        f"precision: 0.7, min_support: 5, trim: {'trim' in keys}, method: {'strict' if 'strict' in keys else 'wilson'}"
    )
    project.write("shipgate.yaml", f"baseline: base.json\nlayers: {{m: {{scores: s.csv, {target}}}}}")
    project.run("--shipgate-update")
    entry = json.loads(project.read("base.json"))["layers"]["m"]["positive"]
    entry = {key: entry[key] for key in ("recall", "precision", "threshold", "held_out", "settings", "rows")}
    entry["replicates"] = np.round(recalls, 5).tolist()
    project.write("base.json", json.dumps({"format": 1, "layers": {"m": {"positive": entry}}}))
    assert np.std(recalls) > 0.02
    assert project.run().classes["positive"]["regression"]["noise"] == 0

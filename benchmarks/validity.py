"""How often each method's threshold truly misses its target. Run `python -m benchmarks.validity`; it needs MAPIE."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterator
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np

from benchmarks.shapes import TARGET, Bools, Floats, Shape, binormal, flat, knn_votes, label_noise
from benchmarks.tables import markdown, rate, rate_of, runs_asked
from pytest_shipgate import calibrate

SEED = 1
SHAPES = {"binormal": binormal, "kNN votes": knn_votes, "label noise": label_noise, "flat": flat}
SIZES = (30, 100, 300, 1000, 5000)
RUNS, MAPIE_RUNS, MISUSE_RUNS = 1000, 200, 400
METHODS: dict[str, dict[str, Any]] = {
    "observed": {"confidence": 0.5},
    "`wilson`": {"method": "wilson"},
    "`strict`": {"method": "strict"},
}
GATES = ("`wilson`", "`strict`")


class Outcome(NamedTuple):
    short: bool  # there is a threshold, and its true precision is under the target
    recall: float  # true, and 0 without a threshold
    passed: bool


def outcome(shape: Shape, threshold: float | None, passed: bool = True) -> Outcome:
    if threshold is None:
        return Outcome(False, 0.0, False)
    return Outcome(shape.precision(threshold) < TARGET, shape.recall(threshold), passed)


def samples(shape: Shape, positives: int, runs: int) -> Iterator[tuple[Bools, Floats]]:
    """Every method sees the same ones."""
    rng = np.random.default_rng([SEED, positives])
    return (shape.draw(rng, positives) for _ in range(runs))


def simulate(shape: Shape, positives: int, runs: int, **settings: Any) -> list[Outcome]:
    results = (calibrate(*sample, precision=TARGET, **settings) for sample in samples(shape, positives, runs))
    return [outcome(shape, result.threshold, result.passed) for result in results]


def default_grid(shape: Shape) -> Floats:
    return np.linspace(0, 0.99, 100)


def informed_grid(shape: Shape) -> Floats:
    """Down from where true recall is a half.

    A fixed sequence ends at its first failure, so it must start where many rows fire and precision is still high.
    """
    recalls = np.linspace(0.5, 0.995, 100)
    below = shape.positive.cumsum() / shape.positive.sum()
    return np.unique(shape.score[below.searchsorted(1 - recalls)])[::-1]


MAPIE: dict[str, tuple[str, Callable[[Shape], Floats]]] = {
    "MAPIE Bonferroni": ("bonferroni", default_grid),
    "MAPIE sequence": ("fixed_sequence", lambda shape: default_grid(shape)[::-1]),
    "MAPIE informed sequence": ("fixed_sequence", informed_grid),
}


def mapie_threshold(truth: Bools, score: Floats, risk: str, level: float, fwer: str, grid: Floats) -> float | None:
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda scores: np.column_stack([1 - scores, scores]),
        risk,
        level,
        confidence_level=0.95,
        list_predict_params=grid,
        fwer_method=fwer,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # it warns whenever no threshold qualifies
        return controller.calibrate(score, truth).best_predict_param


def simulate_mapie(shape: Shape, positives: int, runs: int, fwer: str, grid: Floats) -> list[Outcome]:
    drawn = samples(shape, positives, runs)
    return [outcome(shape, mapie_threshold(*sample, "precision", TARGET, fwer, grid)) for sample in drawn]


def misuse(settings: dict[str, Any], runs: int) -> dict[str, int]:
    """Runs that fall short when each condition of the promise is broken."""
    shape, rng = binormal(), np.random.default_rng(SEED)
    short = {"each row repeated 10 times": 0, "twice the negatives in production": 0, "best of 10 equal models": 0}
    for _ in range(runs):
        truth, score = shape.draw(rng, 30)
        groups = np.arange(len(truth)).repeat(10)
        repeated = calibrate(truth[groups], score[groups], precision=TARGET, **settings)
        models = [calibrate(*shape.draw(rng, 300), precision=TARGET, **settings) for _ in range(10)]
        best = max(models, key=lambda result: result.held_out.tp)
        for case, result, negatives in zip(short, (repeated, models[0], best), (1, 2, 1), strict=True):
            short[case] += result.threshold is not None and shape.precision(result.threshold, negatives) < TARGET
    return short


Setting = dict[str, list[Outcome]]  # by method


def _short(outcomes: list[Outcome]) -> str:
    return rate(sum(found.short for found in outcomes), len(outcomes))


def _recall(*settings: list[Outcome]) -> str:
    """Settings are averaged run by run, since shapes that share a seed are not independent."""
    recalls = [fmean(found.recall for found in run) for run in zip(*settings, strict=True)]
    return f"{100 * fmean(recalls):.1f} ± {100 * stdev(recalls) / math.sqrt(len(recalls)):.1f}"


def _verdicts(shape: Shape, setting: Setting) -> list[str]:
    false_pass = [rate_of(o.passed and o.short for o in setting[method]) for method in GATES]
    false_fail = [rate_of(not o.passed for o in setting[method]) for method in GATES]
    return false_pass + (false_fail if shape.best_recall else ["-"] * len(GATES))


def main(runs: int | None = None) -> None:
    shapes = {name: make() for name, make in SHAPES.items()}
    found: dict[tuple[str, int], Setting] = {}
    for name, shape in shapes.items():
        for size in SIZES:
            setting = {method: simulate(shape, size, runs or RUNS, **settings) for method, settings in METHODS.items()}
            for key, (fwer, grid) in MAPIE.items():
                setting[key] = simulate_mapie(shape, size, runs or MAPIE_RUNS, fwer, grid(shape))
            found[name, size] = setting
    reachable = {(name, size): setting for (name, size), setting in found.items() if shapes[name].best_recall}
    methods, lead = [*METHODS, *MAPIE], ["shape", "positives"]

    print("Best true recall at the target, %\n")
    print(markdown(list(shapes), [[f"{100 * shape.best_recall:.1f}" for shape in shapes.values()]]))
    print("\nShortfall, % of runs\n")
    rows = [[name, f"{size:,}", *map(_short, setting.values())] for (name, size), setting in found.items()]
    print(markdown(lead + methods, rows))
    print("\nTrue recall, %\n")
    rows = [[name, f"{size:,}", *map(_recall, setting.values())] for (name, size), setting in reachable.items()]
    rows.append(["mean", "all", *(_recall(*(setting[method] for setting in reachable.values())) for method in methods)])
    print(markdown(lead + methods, rows))
    print("\nWrong verdicts, % of runs\n")
    rows = [[name, f"{size:,}", *_verdicts(shapes[name], setting)] for (name, size), setting in found.items()]
    print(markdown(lead + [f"false {kind}, {method}" for kind in ("pass", "fail") for method in GATES], rows))
    print("\nShortfall with a condition broken, % of runs\n")
    broken = {method: misuse(METHODS[method], runs or MISUSE_RUNS) for method in GATES}
    rows = [
        [case, *(rate(short[case], runs or MISUSE_RUNS) for short in broken.values())] for case in broken["`wilson`"]
    ]
    print(markdown(["case", *broken], rows))


if __name__ == "__main__":
    main(runs_asked(__doc__))

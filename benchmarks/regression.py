"""False alarms and power of the `regression` check. Run `python -m benchmarks.regression`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from benchmarks.layers import RECALL, Rows, Setting, operating_point, scored
from benchmarks.project import Json, project
from benchmarks.shapes import TARGET, Bools, Floats
from benchmarks.tables import rate, runs_asked, show

SEED = 2
RETRAINS = 5  # on one set of rows; each is the baseline of the next
TOLERANCE = 0.02
THRESHOLD = float(operating_point(RECALL))

Harm = Callable[[Rows, Floats], Floats]  # a worse model's scores, from its noise


def one_class_loses(points: int) -> Harm:
    return lambda rows, noise: scored(rows, noise, RECALL - points / 100 * (np.arange(noise.shape[1]) == 0))


def every_class_loses(points: int) -> Harm:
    return lambda rows, noise: scored(rows, noise, RECALL - points / 100)


def near_the_threshold(rows: Rows, noise: Floats) -> Floats:
    """The 10% of one class's positives that lay just over its threshold now lie just under it."""
    scores = scored(rows, noise)
    first = scores[:, 0]
    first[rows.truth[:, 0] & (first >= THRESHOLD) & (first < THRESHOLD + 0.317)] -= 0.317
    return scores


def under_the_threshold(rows: Rows, noise: Floats) -> Floats:
    """One class's positives that were missed anyway fall further, which costs no recall."""
    scores = scored(rows, noise)
    scores[rows.truth[:, 0] & (scores[:, 0] < THRESHOLD), 0] -= 2
    return scores


def five_votes(scores: Floats, truth: Bools, rng: Generator) -> Floats:
    return rng.binomial(5, expit(3.5 * (scores - THRESHOLD))) / 5


def errors_at_the_top(scores: Floats, truth: Bools, rng: Generator) -> Floats:
    """Each model gives the top score to other negatives, one for every 50 positives."""
    return np.where(~truth & (rng.random(scores.shape) < 0.02 / 19), 10.0, scores)


def top_class(scores: Floats, truth: Bools, rng: Generator) -> Floats:
    return scores.argmax(axis=1)


def retrains(setting: Setting, harms: Mapping[str, Harm], runs: int, harmed: int) -> Iterator[tuple[str, Json]]:
    """`runs` equally good candidates. Beside the first `harmed` of them stands a worse one of each kind."""
    for first in range(0, runs, RETRAINS):
        rng = np.random.default_rng([SEED, setting.positives, first])
        rows = setting.rows(rng)
        noise = setting.noise(rng, rows)
        with project() as folder:
            setting.write(folder, rng, rows, scored(rows, noise))
            for run in range(first, min(first + RETRAINS, runs)):
                setting.judge(folder, "--shipgate-update")
                noise = setting.retrained(rng, rows, noise)
                for name, harm in harms.items() if run < harmed else ():
                    setting.write(folder, rng, rows, harm(rows, noise))
                    yield name, setting.judge(folder)
                setting.write(folder, rng, rows, scored(rows, noise))
                yield "equal", setting.judge(folder)


def simulate(setting: Setting, harms: Mapping[str, Harm], runs: int, harmed: int) -> dict[str, Counter[str]]:
    """For each kind of candidate, the runs in which `any` test alarms, the `layer`'s, or that of the `first` class."""
    found = {name: Counter[str]() for name in ("equal", *harms)}
    for name, result in retrains(setting, harms, runs, harmed):
        changes = {entry["name"]: entry["regression"] for entry in result["classes"]}
        dropped = [name for name, change in changes.items() if change["state"] == "dropped"]
        whole = result["regression"] is not None and result["regression"]["state"] == "dropped"
        fixed = any(round((change["drop"] or 0) - TOLERANCE, 12) > 0 for change in changes.values())
        found[name].update(
            any=int(bool(dropped) or whole), layer=int(whole), first=int("0" in dropped), fixed=int(fixed)
        )
    return found


def _size_row(positives: int, runs: int, harmed: int) -> list[str]:
    harms = {"ten": one_class_loses(10), "twenty": one_class_loses(20), "all": every_class_loses(3)}
    found = simulate(Setting(positives), harms, runs, harmed)
    alarms = [rate(found["equal"][test], runs) for test in ("any", "layer", "fixed")]
    caught = [rate(found[harm][test], harmed) for harm, test in zip(harms, ("first", "first", "any"), strict=True)]
    return [f"{positives:,}", *alarms, *caught]


def _row(name: str, setting: Setting, runs: int, harmed: int) -> list[str]:
    found = simulate(setting, {"ten": one_class_loses(10)}, runs, harmed)
    return [name, str(runs), rate(found["equal"]["any"], runs), rate(found["ten"]["first"], harmed)]


def _other_rows(runs: int | None) -> Iterator[list[str]]:
    plain = Setting(300)
    settings = {
        "cases of 4 rows, correlated 0.5": replace(plain, groups=1500, one_label=True),
        "weights of 1 and 5": replace(plain, weighted=True),
        "`method: strict`": replace(plain, keys={"precision": TARGET, "method": "strict"}),
        "`recall: 0.8`": replace(plain, keys={"recall": RECALL}),
        "`fpr: 0.005`": replace(plain, keys={"fpr": 0.005}),
        "a locked threshold": replace(plain, keys={"recall": 0.6, "threshold": THRESHOLD}),
        "hard labels": replace(plain, keys={"recall": 0.6}, output=top_class, hard_labels=True),
        "models correlated 0.5": replace(plain, correlation=0.5),
        "scores from five votes": replace(plain, output=five_votes),
        "errors that come and go at the top": replace(plain, output=errors_at_the_top),
    }
    yield from (_row(name, setting, runs or 100, runs or 50) for name, setting in settings.items())
    # These take ten times as long a run.
    yield _row("200 classes of 50 positives", Setting(50, 200), runs=runs or 50, harmed=0)
    yield _row("200 classes of 1,000 positives", Setting(1000, 200), runs=runs or 30, harmed=0)
    yield _row("20 groups, correlated 0.1", replace(plain, groups=20, shared=0.1), runs=runs or 15, harmed=runs or 15)


def _local_rows(runs: int) -> Iterator[list[str]]:
    harms = {"just over the threshold": near_the_threshold, "under the threshold": under_the_threshold}
    found = simulate(Setting(300), harms, runs, runs)
    yield from ([name, rate(found[name]["first"], runs)] for name in harms)


def main(runs: int | None = None) -> None:
    header = ["false alarms", "of the layer", "2-point tolerance", "one loses 10", "one loses 20", "each loses 3"]
    rows = (_size_row(positives, runs or 300, runs or 100) for positives in (50, 100, 300, 1000))
    show("20 classes, % of runs", ["positives", *header], rows)
    show("Other layers, % of runs", ["layer", "runs", "false alarms", "one loses 10"], _other_rows(runs))
    show("Harm in one place, % of runs", ["positives that fall", "alarms"], _local_rows(runs or 50))


if __name__ == "__main__":
    main(runs_asked(__doc__))

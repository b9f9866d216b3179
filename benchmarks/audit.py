"""How often `pytest-shipgate audit` raises a false alarm, and how often it catches a class that is under its goal.

Each class of a policy is exactly at its goal, which is the worst case for a sound policy. For the power, one class
is then made worse. A design's rows are read once, and each run draws their labels anew.
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.project import project
from benchmarks.tables import rate_of, runs_asked, show
from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Coded, Truth
from pytest_shipgate.measure.audit import Audit, audit_layer
from pytest_shipgate.measure.deployed import DeployedLayer, read_deployed
from pytest_shipgate.read.production import Production, read_production

GOAL = 0.9
RUNS = 400


class Design(NamedTuple):
    name: str
    classes: int = 5
    rows: int = 200  # for each class: those that fire, or under a recall goal its positives
    goal: str = "precision"
    group: int = 1  # rows that share their chance of being right
    weighted: bool = False
    only_fired: bool = False


DESIGNS = [
    Design("1 class", classes=1),
    Design("5 classes"),
    Design("20 classes", classes=20),
    Design("5 classes, 1,000 rows each", rows=1000),
    Design("5 classes, labels only where one fired", only_fired=True),
    Design("5 classes, a recall goal", goal="recall"),
    Design("5 classes, 1,000 rows each in groups of 10", rows=1000, group=10),
    Design("5 classes, 1,000 rows each, weighted", rows=1000, weighted=True),
]


def read(folder: Path, design: Design) -> tuple[DeployedLayer, Production]:
    """Write and read a policy, and rows in the long layout. The first half of them fire, and the rest fire nothing."""
    names, size = [f"c{index}" for index in range(design.classes)], design.classes * design.rows
    layer = {name: {"threshold": 0.5, "target": {design.goal: GOAL}} for name in names}
    policy = {"format": 1, "verdict": "pass", "layers": {"live": layer}, "left_out": {"live": {"other": "ignored"}}}
    (folder / "policy.json").write_text(json.dumps(policy))
    number, guess = np.arange(2 * size), np.tile(np.repeat(names, design.rows), 2)
    columns = {
        "guess": guess,
        "score": np.random.default_rng(0).uniform(0, 0.5, 2 * size) + 0.5 * (number < size),
        "label": np.where(number < size, guess, "" if design.only_fired else "other"),
        "user": number // design.group,
        "w": np.where(number % 2, 1, 4),
    }
    pl.DataFrame(columns).write_parquet(folder / "live.parquet")
    roles = {"class": "guess"} | ({"group": "user"} if design.group > 1 else {})
    roles |= {"weight": "w"} if design.weighted else {}
    deployed = read_deployed(folder / "policy.json", None)
    source = Source(folder, scores=("live.parquet",), columns=roles, blank_labels="skip")
    return deployed, read_production(source, deployed.policy, "live")


def draw_truth(design: Design, first: float, rng: np.random.Generator) -> Truth:
    """Label the rows so that the first class's true rate is `first`, and every other's is the goal."""
    size = design.classes * design.rows
    owner, other = np.arange(size) // design.rows, design.classes
    chance = np.where(owner == 0, first, GOAL)
    if design.group > 1:  # a correlation of 0.2 within a group
        chance = np.repeat(rng.beta(4 * chance, 4 * (1 - chance))[:: design.group], design.group)
    if design.weighted:  # every other row stands for four, and errs three times as often
        chance = 1 - (1 - chance) * np.where(np.arange(size) % 2, 1, 3) * 5 / 13
    right = rng.random(size) < chance
    missed = ~right if design.goal == "recall" else np.zeros(size, bool)
    codes = np.concatenate([np.where(right, owner, other), np.where(missed, owner, other)])
    names = [*(f"c{index}" for index in range(design.classes)), "other"]
    return Truth(Coded(codes[:size] if design.only_fired else codes, names))


def row(design: Design, runs: int) -> list[str]:
    """The false alarms, and from a quarter as many runs each, the verdicts on a class that is worse or better."""
    rng = np.random.default_rng(DESIGNS.index(design))
    with project() as folder:
        deployed, production = read(folder, design)

        def audits(first: float, times: int) -> Iterator[Audit]:
            for _ in range(times):  # the doubts were about the file's labels, which these replace
                labelled = replace(production.labelled, truth=draw_truth(design, first, rng), doubts=[])
                yield audit_layer(deployed, production._replace(labelled=labelled))

        cells = [rate_of(audit.verdict == "refuted" for audit in audits(GOAL, runs))]
        for first, verdict in ((0.85, "refuted"), (0.8, "refuted"), (0.95, "holds")):
            cells.append(rate_of(audit.classes[0].verdict == verdict for audit in audits(first, max(2, runs // 4))))
    return [design.name, *cells]


if __name__ == "__main__":
    asked = runs_asked(__doc__) or RUNS
    header = ["design", "false alarms", "85%: refuted", "80%: refuted", "95%: holds"]
    show("Audits of a goal of 90%, in percent", header, (row(design, asked) for design in DESIGNS))

"""Small, seeded classes of every design, each as the product's input and as the oracle's rows."""

import json
import math

import numpy as np
import polars as pl
import pytest
import yaml

from pytest_shipgate import calibrate
from tests.oracle import replicate_bits
from tests.stats import design_oracle as oracle

DESIGNS = ["plain", "counted", "groups", "copies", "weights", "groups and weights"]
RATES = ["precision", "recall", "fpr"]

every_design = pytest.mark.parametrize("design", DESIGNS)
every_rate = pytest.mark.parametrize("rate", RATES)


def level_of(rate, share_right):
    """The level of a goal that asks for this share of right answers. It is its own inverse."""
    return round(1 - share_right, 12) if rate == "fpr" else share_right


class Case:
    """One class with ties, unscored rows, hidden labels and uneven folds."""

    def __init__(self, seed, design, rate, sizes=(12, 50, 90), prevalences=(None, None, 0.3, 0.7)):
        self.rng = rng = np.random.default_rng([seed, DESIGNS.index(design), len(rate)])
        size, self.folds = self.pick(*sizes), self.pick(2, 3)
        self.rate, self.grouped = rate, "groups" in design or design == "copies"
        self.group = group = np.arange(size)
        if self.grouped:
            group[6:] = rng.integers(0, self.pick(6, size // 2, size), size - 6)
        self.fold = np.append(np.arange(6) % self.folds, rng.integers(0, self.folds, size))[group]
        alike = group if design == "copies" else np.arange(size)
        self.truth = np.append([True, False], rng.random(size) < self.pick(0.3, 0.6, 0.9))[alike]
        score = rng.normal(size=size)[alike] + rng.normal(size=size)[group] + self.truth * self.pick(0, 3, 3, 8) - 1
        self.score = score.round(self.pick(0, 1, 9, 9))
        self.score[(rng.random(size) < self.pick(0, 0, 0.1))[alike]] = -np.inf
        self.weights = self.sampled_by = None
        if "weights" in design:
            by_label, by_score = np.where(self.truth, 1.0, 2.5), np.where(score > 2, 1.0, np.where(score > 0, 2, 5))
            seldom_heavy = 1 + (rng.random(size) < 0.02) * 2.0
            self.weights = self.pick(by_label, by_score, rng.lognormal(0, 0.4, size), seldom_heavy)
            self.sampled_by = self.pick(None, "label", "score")
        self.counts = rng.integers(1, 4, size) if design == "counted" else None
        self.prevalence, self.floor = self.pick(*prevalences), self.pick(-math.inf, -math.inf, 0.0, 1.5)
        self.long = design != "counted" and self.pick(False, False, True)
        self.known = (rng.random(size) >= self.pick(0, 0, 0.1)) | (np.arange(size) < 6) | self.long
        self.site = rng.permutation(size) % 3
        self.t, self.confidence = self.pick(0.31, 0.53, 0.71, 0.83), self.pick(0.6, 0.8, 0.95)
        self.min_support = self.pick(1, 4, 15)
        self.trim = rate != "recall" and self.pick(False, False, True)
        self.test = self.pick("wilson", "strict") if rate == "precision" else "exact"
        self.locked, self.extra = None, {}

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    @property
    def keys(self):
        keys = {self.rate: level_of(self.rate, self.t), "confidence": self.confidence, "min_support": self.min_support}
        optional = {"prevalence": self.prevalence, "sampled_by": self.sampled_by, "threshold": self.locked}
        keys |= {key: value for key, value in optional.items() if value is not None}
        if self.locked is None:
            keys |= {"floor": "none" if self.floor == -math.inf else self.floor, "max_recall_swing": "none"}
            keys |= {"trim": True} if self.trim else {}
            keys |= {"method": self.test} if self.rate == "precision" else {}
        return keys | self.extra

    def write(self, path):
        """Write the class beside an ignored one, as a wide or a long table, and return the keys of its layer."""
        design = {"fold": self.fold, "count": self.counts, "weight": self.weights}
        design |= {"group": self.group if self.grouped else None}
        design = {name: values for name, values in design.items() if values is not None}
        frame = pl.DataFrame(design | {"site": self.site})
        keys = {"scores": str(path), "ignore": ["other"], "columns": {name: name for name in design}}
        if self.long:
            frame = frame.with_columns(id=np.arange(frame.height), label=np.where(self.truth, "own", "other"))
            own = frame.with_columns(guess=pl.lit("own"), score=self.score).filter(self.score > -np.inf)
            frame = pl.concat([frame.with_columns(guess=pl.lit("other"), score=0.5), own])
            keys["columns"] |= {"class": "guess"}
        else:
            is_own = pl.when(pl.Series(self.known)).then(pl.Series(self.truth))
            frame = frame.with_columns(is_own=is_own, is_other=~self.truth, p_own=self.score, p_other=0.5)
            keys["columns"] |= {"label": "is_{class}", "score": "p_{class}"}
            keys["blank_labels"] = "skip"
        frame.write_parquet(path)
        return keys | self.keys

    def calibrate(self, **keys):
        """The result of the Python API. It takes no counts, so a counted row is repeated."""
        rows = self.samples()
        design = {"groups": self.group[rows]} if self.grouped else {}
        design |= {} if self.weights is None else {"weights": self.weights[rows]}
        return calibrate(self.truth[rows], self.score[rows], folds=self.fold[rows], **design, **(self.keys | keys))

    def samples(self):
        """For each of the oracle's rows, its position in the arrays."""
        known = np.flatnonzero(self.known)
        return known if self.counts is None else known.repeat(self.counts[known])

    def rows(self, half=None):
        """The oracle's rows. A half sample has each row that it keeps twice, as two independent copies."""
        weights = np.ones(len(self.score)) if self.weights is None else self.weights
        columns = [
            column[self.samples()].tolist() for column in (self.score, self.truth, self.fold, self.group, weights)
        ]
        rows = oracle.with_prevalence([oracle.Row(*values) for values in zip(*columns, strict=True)], self.prevalence)
        if self.counts is not None:
            rows = [row._replace(group=index) for index, row in enumerate(rows)]
        if half is None:
            return rows
        kept = [row for row in rows if replicate_bits(str(row.group)) >> half & 1]
        return [row._replace(group=f"{row.group}/{copy}") for row in kept for copy in range(2)]

    def expected(self):
        settings = (self.min_support, self.floor, self.test, self.confidence, self.trim, self.sampled_by)
        return oracle.calibrate(self.rows(), self.folds, self.rate, self.t, *settings)


def gate_cases(project, cases, baseline=False):
    """Gate each case as a layer of one run. Return each one's class in the JSON report, or in the new baseline."""
    layers = {f"case{index}": case.write(project.path / f"{index}.parquet") for index, case in enumerate(cases)}
    project.write("shipgate.yaml", yaml.safe_dump({"layers": layers} | ({"baseline": "base.json"} if baseline else {})))
    run = project.run("--tb=no", *(["--shipgate-update"] if baseline else []))
    assert run.report, run.text
    assert [layer["error"] for layer in run.report["layers"] if layer["error"]] == []
    if baseline:
        found = {name: classes["own"] for name, classes in json.loads(project.read("base.json"))["layers"].items()}
    else:
        found = {layer["name"]: layer["classes"][0] for layer in run.report["layers"]}
    return [found[name] for name in layers]

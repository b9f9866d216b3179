"""What a run says about how it read a layer, where the reading may surprise."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.read.samples.clues import named_like, plain_columns
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.samples.roles import find_column
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import is_missing
from pytest_shipgate.text import counted, did_you_mean, listed, quoted


def reading_notes(data: Dataset, sides: list[SampleTable], labels: Labels, source: Source) -> list[str]:
    return [*_about_samples(data, sides, source), *_about_labels(data, labels, source)]


def _about_samples(data: Dataset, sides: list[SampleTable], source: Source) -> list[str]:
    notes = []
    if data.judged_only:
        notes.append("Recall is among the judged detections only: what the model never proposed is not in the file.")
    if len(sides) == 2:
        joined = "by id" if all(side.id_columns for side in sides) else "by position"
        notes.append(f"The truth comes from {sides[1].table.name}, joined {joined}.")
    if isinstance(source.folds, int) and any("fold" in side.roles for side in sides):
        notes.append(f"The given folds are used, not `folds: {source.folds}`.")
    if (
        data.samples.key_kind != "group"
        and not data.samples.folds_given
        and (column := _unused_folds(sides[0], source))
    ):
        notes.append(
            f"If {quoted(column)} holds the model's folds, use them with `columns: {{fold: {quoted(column)}}}`."
        )
    notes += _loosely_matched(sides, source)
    if "count" in data.roles and "group" in data.roles and not source.independent_rows:
        notes.append("With `count`, groups only keep folds apart: the bound takes the counted rows as independent.")
    if "weight" not in data.roles and "count" not in data.roles and (column := _unused_weight(data, sides)):
        notes.append(
            f"{quoted(column)} is not used. If it says how many production rows each row stands for, "
            f"name it with `columns: {{weight: {quoted(column)}}}`."
        )
    return notes


def _unused_folds(side: SampleTable, source: Source) -> str | None:
    if source.folds is not None or "fold" in source.columns:
        return None
    taken = {*side.roles.values(), *side.id_columns, *source.where, *source.slices}
    return next(
        (
            column
            for column in plain_columns(side.table, side.table.schema)
            if named_like("fold", column) and column not in taken
        ),
        None,
    )


def _unused_weight(data: Dataset, sides: list[SampleTable]) -> str | None:
    in_truth = [(side.table, column) for side in sides[1:] for column in side.table.schema]
    unused = [*((sides[0].table, column) for column in data.unused_columns), *in_truth]
    fitting = (c for table, c in unused if named_like("weight", c) and table.is_numeric(c))
    return next((column for column in fitting if column not in data.roles.values()), None)


def _loosely_matched(sides: list[SampleTable], source: Source) -> Iterator[str]:
    """As a number 1.10 is 1.1, and as a version it is not."""
    for name, typed in source.where.items():
        for side in sides if re.fullmatch(r"[0-9]+\.[0-9]*[1-9]0+", typed) else ():
            if (column := find_column(name, side.table)) and typed not in (kept := side.table.coded(column).values):
                yield f"`where` asks for {quoted(typed)}, and took the rows whose {quoted(column)} is {listed(kept)}."


def _about_labels(data: Dataset, labels: Labels, source: Source) -> list[str]:
    notes, scores = [], data.scores
    if source.label_separator and labels.sample is not None:
        classless = len(data.samples.population.fold) - len(np.unique(labels.sample))
        notes += [f"{counted(classless, 'row')} with an empty label count as belonging to no class."] * bool(classless)
    if source.positive is not None and scores.names[0] not in labels.coded.values:
        hint = did_you_mean(source.positive, labels.coded.values)
        notes.append(f"No label is {quoted(source.positive)}; they are {listed(labels.coded.values)}.{hint}")
    elif source.positive is not None:
        name = scores.names[0]
        if doubtful := [v for v in labels.coded.values if v != name and _may_be_meant(v, name, labels.coded.values)]:
            remedy = " If a label means not known, list it under `unlabelled`." * any(map(is_missing, doubtful))
            notes.append(f"Every label but {quoted(name)} counts as negative, {listed(doubtful)} too.{remedy}")
    return notes


def _may_be_meant(label: str, positive: str, labels: list[str]) -> bool:
    """Another spelling of the positive label, a blank, or a higher grade, as of relevance."""
    graded = len(labels) <= 5 and set(labels) <= set("01234") and "0" < positive < label
    return graded or label.lower() == positive.lower() or is_missing(label)

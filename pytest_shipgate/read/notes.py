"""What a run says about how it read a layer, where the reading may surprise."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.read.cells import is_missing, matching_values
from pytest_shipgate.read.columns import is_plain, named_like, plain_columns
from pytest_shipgate.read.labels import Labels
from pytest_shipgate.read.roles import SampleTable, find_column
from pytest_shipgate.text import counted, did_you_mean, listed, quoted


def reading_notes(data: Dataset, tables: list[SampleTable], labels: Labels, source: Source) -> list[str]:
    """Return the notes on how a layer was read, where the reading may surprise."""
    return [*_sample_notes(data, tables, source), *_label_notes(data, tables, labels, source)]


def _sample_notes(data: Dataset, tables: list[SampleTable], source: Source) -> list[str]:
    """Return the notes on the join, folds, groups and weights."""
    notes = []
    if data.judged_only:
        notes.append("Recall is among the judged detections only: what the model never proposed is not in the file.")
    if data.scores.layout == "binary" and not data.hard_labels and _scores_are_flags(data):
        notes.append(
            "The scores are only 0 and 1, so there is no threshold to find. Verify them as hard labels, which needs "
            f"fewer rows, with `columns: {{prediction: {quoted(data.scores.shown)}}}` (in Python, `predictions`)."
        )
    if len(tables) == 2:
        joined = "by id" if all(sample_table.id_columns for sample_table in tables) else "by position"
        notes.append(f"The truth comes from {tables[1].table.name}, joined {joined}.")
    if isinstance(source.folds, int) and any("fold" in sample_table.roles for sample_table in tables):
        notes.append(f"The given folds are used, not `folds: {source.folds}`.")
    dealt_by_row = not data.roles.keys() & {"group", "time"} and not data.samples.folds_given
    if dealt_by_row and (column := _unused_fold_column(tables[0], source)):
        notes.append(
            f"If {quoted(column)} holds the model's folds, use them with `columns: {{fold: {quoted(column)}}}`."
        )
    notes += _where_notes(tables, source)
    if "count" in data.roles and "group" in data.roles and not source.independent_rows:
        notes.append("With `count`, groups only keep folds apart: the bound takes the counted rows as independent.")
    if "count" in data.roles and "time" in data.roles:
        notes.append(
            "With `count`, time sets the folds and the trend: the bound takes the counted rows as independent."
        )
    if "weight" not in data.roles and "count" not in data.roles and (column := _unused_weight_column(data, tables)):
        notes.append(
            f"{quoted(column)} is not used. If it says how many production rows each row stands for, "
            f"name it with `columns: {{weight: {quoted(column)}}}`."
        )
    return notes


def _scores_are_flags(data: Dataset) -> bool:
    """Whether every score is 0 or 1. The first rows mostly settle it."""
    sizes = (100, len(data.samples.population.fold))
    return all(np.isin(data.scores.excerpt(size).score, (0, 1)).all() for size in sizes)


def _unused_fold_column(sample_table: SampleTable, source: Source) -> str | None:
    """Return an unused column that is named like folds, if the config says nothing of folds."""
    if source.folds is not None or "fold" in source.columns:
        return None
    taken = {*sample_table.roles.values(), *sample_table.id_columns, *source.where, *source.slices}
    for column in plain_columns(sample_table.table, sample_table.table.schema):
        if named_like("fold", column) and column not in taken:
            return column
    return None


def _unused_weight_column(data: Dataset, tables: list[SampleTable]) -> str | None:
    in_truth = [(sample_table.table, column) for sample_table in tables[1:] for column in sample_table.table.schema]
    unused = [*((tables[0].table, column) for column in data.unused_columns), *in_truth]
    fitting = (c for table, c in unused if named_like("weight", c) and table.is_numeric(c))
    return next((column for column in fitting if column not in data.roles.values()), None)


def _where_notes(tables: list[SampleTable], source: Source) -> Iterator[str]:
    """Yield a note if `where` took 1.1 for 1.10. They are the same number, but not the same version."""
    for name, typed in source.where.items():
        if not re.fullmatch(r"[0-9]+\.[0-9]*[1-9]0+", typed):
            continue
        for sample_table in tables:
            if column := find_column(name, sample_table.table):
                kept = sample_table.table.coded(column).values
                if typed not in kept:
                    taken = f"the rows whose {quoted(column)} is {listed(kept)}"
                    yield f"`where` asks for {quoted(typed)}, and took {taken}."


def _label_notes(data: Dataset, tables: list[SampleTable], labels: Labels, source: Source) -> list[str]:
    """Return the notes on empty labels, and on the labels that count as negative."""
    notes, values = [], labels.coded.values
    if source.label_separator and labels.sample is not None:
        classless = len(data.samples.population.fold) - len(np.unique(labels.sample))
        if classless:
            notes.append(f"{counted(classless, 'row')} with an empty label count as belonging to no class.")
    if not source.positives:
        return notes
    name = data.scores.names[0]
    if len(source.positives) > 1 or "correct" in source.columns:
        notes += _positive_notes(tables[-1], source.positives, name)
    elif name not in values:
        hint = did_you_mean(source.positives[0], values)
        notes.append(f"No label is {quoted(source.positives[0])}; they are {listed(values)}.{hint}")
    elif doubtful := [value for value in values if value != name and _may_be_positive(value, name, values)]:
        note = f"Every label but {quoted(name)} counts as negative, {listed(doubtful)} too."
        if any(map(is_missing, doubtful)):
            note += " If a label means not known, list it under `unlabelled`."
        notes.append(note)
    return notes


def _positive_notes(truth: SampleTable, positives: tuple[str, ...], name: str) -> Iterator[str]:
    """Say how `positive` splits the values of its column, so that a misspelt or forgotten one is seen."""
    column = truth.roles.get("correct") or truth.roles["label"]
    if not is_plain(truth.table, column):
        return
    values = [value for value in truth.table.coded(column).values if value]
    meant = {value for positive in positives for value in matching_values(positive, values)}
    others = [value for value in values if value not in meant]
    taken = "right" if "correct" in truth.roles else f"the class {quoted(name)}"
    yield f"In {quoted(column)}, {listed(positives)} count as {taken}" + (
        f", and {listed(others)} do not." if others else "."
    )


def _may_be_positive(label: str, positive: str, labels: list[str]) -> bool:
    """Whether a negative label is another spelling of the positive one, a blank, or a higher grade, as of relevance."""
    graded = len(labels) <= 5 and set(labels) <= set("01234") and "0" < positive < label
    return graded or label.lower() == positive.lower() or is_missing(label)

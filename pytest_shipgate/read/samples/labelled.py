"""The samples that are judged: aligned, with their labels, and without those that are skipped."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.align import align
from pytest_shipgate.read.samples.amounts import read_counts, read_weights
from pytest_shipgate.read.samples.clues import plain_columns, separator_in
from pytest_shipgate.read.samples.flags import are_flags
from pytest_shipgate.read.samples.labels import Labels, read_labels
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.text import counted, quoted

BLANK_LABELS = "rows with a blank label"


class Labelled(NamedTuple):
    sides: list[SampleTable]  # the score table, then any truth table
    labels: Labels
    counts: Ints | None
    weights: Floats | None


def labelled_samples(
    sides: list[SampleTable], settings: SampleSettings, left_out: Counter[str], again: bool = False
) -> Labelled:
    """It is called `again` on the rows that are left. Which labels are blank is decided the first time, on all rows."""
    sides = align(sides, settings, left_out)
    labels = read_labels(sides[-1], settings, not again and _is_binary(sides, settings))
    if labels.blank.any() and settings.blank_labels != "skip":
        raise _blank_labels(labels)
    for reason, dropped in (
        ("a blank label", labels.blank & labels.unknown),
        ("an `unlabelled` value", labels.unknown),
    ):
        if dropped.any():
            return labelled_samples(_without(dropped, reason, sides, left_out), settings, left_out, again=True)
    # Only now, since rows that nobody labelled often have no weight either.
    counts, weights = read_counts(sides), read_weights(sides)
    for reason, amounts in (("a count of 0", counts), ("a weight of 0", weights)):
        if amounts is not None and not amounts.all():
            return labelled_samples(_without(amounts == 0, reason, sides, left_out), settings, left_out, again=True)
    left_out["labels of one class that are not known"] = sum(map(len, labels.hidden.values()))
    left_out["samples without scores, taken as unscored"] = sides[-1].size - sides[0].size
    return Labelled(sides, labels, counts, weights)


def _blank_labels(labels: Labels) -> DataError:
    problem = (
        f"{labels.place(int(labels.blank.argmax()))}: the label is blank ({counted(labels.blank.sum(), 'such row')})."
    )
    if labels.sample is None and (separator := separator_in(labels.coded.values)):
        remedy = (
            f"If the labels list several classes, and a blank means none, set `label_separator: {quoted(separator)}`."
        )
        return DataError(
            f"{problem} {remedy} If it means not known, set `blank_labels: skip` too.",
            Fix("label_separator", [separator]),
        )
    return DataError(
        f"{problem} Fill it in, or set `blank_labels: skip` to leave such rows out.", Fix("blank_labels", ["skip"])
    )


def _is_binary(sides: list[SampleTable], settings: SampleSettings) -> bool:
    side = sides[0]
    if "prediction" in side.roles:
        return settings.positive is not None or _has_flags(sides[-1])
    column = side.roles.get("score", "")
    return column in side.table.schema and not side.table.schema[column].is_nested() and "class" not in side.roles


def _has_flags(side: SampleTable) -> bool:
    column = side.roles["label"]
    return column in plain_columns(side.table, side.table.schema) and are_flags(side.table.coded(column).values)


def _without(dropped: Bools, reason: str, sides: list[SampleTable], left_out: Counter[str]) -> list[SampleTable]:
    scores, kept = sides[0], [side.keep(~dropped) for side in sides]
    if not kept[0].table.height:
        raise DataError(f"{scores.table.name}: every row has {reason}. Check `columns`.")
    left_out[f"rows with {reason}"] += scores.table.height - kept[0].table.height + int(dropped[scores.size :].sum())
    return kept

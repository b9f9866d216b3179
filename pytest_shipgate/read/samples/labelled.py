"""The samples that are judged: aligned, with their labels, and without those that are skipped."""

from __future__ import annotations

from collections import Counter

from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.samples.align import SampleTable, align
from pytest_shipgate.read.samples.attributes import read_counts
from pytest_shipgate.read.samples.labels import Labels, read_labels
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import counted


def labelled_samples(
    sides: list[SampleTable], settings: SampleSettings, left_out: Counter[str]
) -> tuple[list[SampleTable], Labels, Ints | None]:
    """The aligned tables, without the samples that are skipped."""
    table, roles = sides[0].table, sides[0].roles
    column = roles.get("score", "")
    binary = column in table.schema and not table.schema[column].is_nested() and "class" not in roles
    aligned = align(sides, settings, long="class" in roles and not table.schema[roles["class"]].is_nested())
    labels, count = read_labels(aligned[-1], settings, binary), read_counts(aligned)
    if labels.blank.any() and settings.blank_labels != "skip":
        raise DataError(
            f"{labels.place(int(labels.blank.argmax()))}: the label is blank ({counted(labels.blank.sum(), 'such row')}"
            "). Fill it in, or set `blank_labels: skip` to leave such rows out.",
            Fix("blank_labels", ["skip"]),
        )
    dropped = labels.blank if count is None else labels.blank | (count == 0)
    if not dropped.any():
        return aligned, labels, count
    if dropped.all():
        raise DataError(f"{table.name}: every row has a blank label or a count of 0. Check `columns`.")
    unlabelled = table.height - aligned[0].keep(~labels.blank).height
    kept = [SampleTable(side.keep(~dropped), side.roles) for side in aligned]
    left_out["rows with a blank label"] += unlabelled
    left_out["rows with a count of 0"] += table.height - kept[0].table.height - unlabelled
    return labelled_samples(kept, settings, left_out)

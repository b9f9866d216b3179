"""Predicted classes in place of scores. A predicted class scores 1, and every other is unscored."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Batch, Coded, Excerpt, Scores
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.samples.flags import are_flags, flag_of
from pytest_shipgate.read.samples.label_cells import read_cells
from pytest_shipgate.read.samples.labels import Labels, flag_columns
from pytest_shipgate.read.samples.naming import are_indexes, one_against_rest
from pytest_shipgate.read.samples.patterns import fill
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import names_of
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Ints, grouped, split
from pytest_shipgate.text import counted, listed, natural_key, quoted

_UNREAD = ""  # in place of a class, for a flag that is neither yes nor no


def hard_label_scores(
    sides: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings
) -> tuple[Scores, Labels, list[str]]:
    """The scores, the labels as a binary file renames them, and a note that counts the abstentions."""
    table, shown, values = sides[0].table, sides[0].roles["prediction"], labels.coded.values
    if settings.lower_is_better:
        raise DataError(f"{table.name}: `lower_is_better` is about scores, and hard labels have none. Remove it.")
    if PLACEHOLDER in shown:
        columns = flag_columns(table, shown, fill(shown, free), "prediction")
        predicted, sample = _from_columns(table, columns)
    else:
        columns = {shown: shown}
        predicted, sample = _from_cells(table, shown, labels, settings)
    meant = _as_labels(predicted.values, values, settings.class_names)
    notes = _abstentions(predicted, meant, values, shown)
    names, layout = sorted(set(values) - {""}, key=natural_key), "hard-label"
    if settings.positive is not None or (labels.sample is None and are_flags(values)):
        renamed, name = one_against_rest(labels, sides[-1].roles["label"], settings.positive, settings.class_names)
        new_name = dict(zip(values, renamed, strict=True))
        meant, names, layout = [new_name.get(label, "") for label in meant], [name], "binary"
        labels = labels.renamed(renamed)
    index = {name: code for code, name in enumerate(names)}
    codes = np.array([index.get(label, -1) for label in meant], np.int64)[predicted.codes]
    pairs = np.unique(sample[codes >= 0].astype(np.int64) * len(names) + codes[codes >= 0])
    return _scores(layout, names, *np.divmod(pairs, len(names)), list(columns), shown), labels, notes


def _scores(layout: str, names: list[str], sample: Ints, codes: Ints, columns: list[str], shown: str) -> Scores:
    order, edges = grouped(codes, len(names))
    ones = np.ones(len(sample))
    batch = Batch(names, split(ones, edges), split(sample[order], edges), signed=False)

    def excerpt(size: int) -> Excerpt:
        end = sample.searchsorted(size)
        return Excerpt(sample[:end], codes[:end], ones[:end])

    return Scores(layout, names, lambda: iter([batch]), columns, shown, excerpt)


def _from_cells(table: Table, column: str, labels: Labels, settings: LayoutSettings) -> tuple[Coded, Ints]:
    items, row, _, width = read_cells(table, column, settings.label_separator)
    if row is None or width is None:
        return items, np.arange(table.height) if row is None else row
    names = list(settings.class_names or map(str, range(width)))
    if len(names) != width or labels.width not in (None, width) or not are_flags(items.values):
        raise DataError(
            f"{table.name}: {quoted(column)} has {width} values a row. Give one predicted class a row, or a flag of "
            f"0 or 1 for each of the {counted(labels.width or len(names), 'class')}."
        )
    codes = np.where(items.where(lambda value: flag_of(value) is None), width, np.arange(len(row)) % width)
    kept = items.where(lambda value: flag_of(value) is not False)
    return Coded(codes[kept], [*names, _UNREAD]), row[kept]


def _from_columns(table: Table, columns: dict[str, str]) -> tuple[Coded, Ints]:
    samples, codes = [], []
    for code, column in enumerate(columns):
        cells = table.coded(column)
        samples.append(np.flatnonzero(cells.where(lambda value: flag_of(value) is not False)))
        codes.append(np.where(cells.where(lambda value: flag_of(value) is None)[samples[-1]], len(columns), code))
    return Coded(np.concatenate(codes), [*names_of(columns.values()), _UNREAD]), np.concatenate(samples)


def _as_labels(predictions: list[str], labels: list[str], names: Sequence[str] | None) -> list[str]:
    """The label that each prediction means, or "" for an abstention."""
    known = set(labels)
    flags = {flag_of(label): label for label in labels} if are_flags(labels) else {}

    def meant(prediction: str) -> str:
        # A word such as ERROR keeps a column of numbers as it was typed.
        whole = re.sub(r"^(-?[0-9]{1,18})\.0+$", r"\1", prediction)
        for spelling in (prediction, whole):
            if spelling in known:
                return spelling
        if names and are_indexes([whole], len(names)) and whole not in names:
            return names[int(whole)] if names[int(whole)] in known else ""
        return "" if flag_of(whole) is None else flags.get(flag_of(whole), "")

    return [meant(prediction) for prediction in predictions]


def _abstentions(predicted: Coded, meant: list[str], labels: list[str], column: str) -> list[str]:
    times = np.bincount(predicted.codes, minlength=len(meant)).tolist()
    odd = Counter({value: n for value, label, n in zip(predicted.values, meant, times, strict=True) if n and not label})
    if not odd:
        return []
    commonest = listed((value or "(blank)" for value, _ in odd.most_common()), 5)
    known = {label.lower() for label in labels if label}
    alike = [value for value, _ in odd.most_common() if value.lower() in known]
    hint = (
        f" Only letter case keeps {listed(alike, 3)} from being a label. If your service overlooks that, spell them "
        "alike, since their errors are not counted."
    )
    return [
        f"{counted(odd.total(), 'abstention')} in {quoted(column)}: {commonest}. "
        "A prediction that is no true label fires no class, so its row is a miss." + hint * bool(alike)
    ]

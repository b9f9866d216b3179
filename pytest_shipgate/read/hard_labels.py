"""The layout with predicted classes in place of scores. A predicted class scores 1, and every other is unscored."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Batch, Coded, Excerpt, Scores
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import are_flags, are_indexes, flag_of, names_of
from pytest_shipgate.read.columns import match_pattern
from pytest_shipgate.read.labels import Labels, flag_columns, one_against_rest, read_label_cells
from pytest_shipgate.read.roles import SampleTable
from pytest_shipgate.read.scores import LayoutSettings
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Ints, grouped
from pytest_shipgate.text import counted, listed, natural_key, quoted

_UNREAD = ""  # in place of a class, for a flag that is neither yes nor no


def hard_label_scores(
    tables: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings
) -> tuple[Scores, Labels, list[str]]:
    """Convert predicted classes to scores.

    Return the scores, the labels (renamed, if the file is binary), and a note that counts any abstentions.
    """
    table, shown, values = tables[0].table, tables[0].roles["prediction"], labels.coded.values
    if settings.lower_is_better:
        raise DataError(f"{table.name}: `lower_is_better` is about scores, and hard labels have none. Remove it.")
    if PLACEHOLDER in shown:
        columns = flag_columns(table, shown, match_pattern(shown, free), "prediction")
        predicted, sample = _predictions_from_columns(table, columns)
    else:
        columns = {shown: shown}
        predicted, sample = _predictions_from_cells(table, shown, labels, settings)
    listed_too = settings.positives if len(settings.positives) > 1 else ()  # each fires, even if no row has it
    meant = _as_labels(predicted.values, [*values, *listed_too], settings.class_names)
    notes = _abstention_notes(predicted, meant, values, shown)
    names, layout = sorted(set(values) - {""}, key=natural_key), "hard-label"
    if settings.positives or (labels.sample is None and are_flags(values)):
        renamed, name = one_against_rest(labels, tables[-1].roles["label"], settings.positives, settings.class_names)
        new_name = dict.fromkeys(listed_too, name) | dict(zip(values, renamed, strict=True))
        meant, names, layout = [new_name.get(label, "") for label in meant], [name], "binary"
        labels = labels.renamed(renamed)
    index = {name: code for code, name in enumerate(names)}
    codes = np.array([index.get(label, -1) for label in meant], np.int64)[predicted.codes]
    pairs = np.unique(sample[codes >= 0].astype(np.int64) * len(names) + codes[codes >= 0])
    return _scores_of_one(layout, names, *np.divmod(pairs, len(names)), list(columns), shown), labels, notes


def _scores_of_one(layout: str, names: list[str], sample: Ints, codes: Ints, columns: list[str], shown: str) -> Scores:
    """Give a score of 1 to each pair of a sample and a predicted class."""
    order, edges = grouped(codes, len(names))
    ones = np.ones(len(sample))
    by_class = sample[order]
    spans = [slice(edges[code], edges[code + 1]) for code in range(len(names))]
    batch = Batch(names, [ones[span] for span in spans], [by_class[span] for span in spans], signed=False)

    def excerpt(size: int) -> Excerpt:
        end = sample.searchsorted(size)
        return Excerpt(sample[:end], codes[:end], ones[:end])

    return Scores(layout, names, lambda: iter([batch]), columns, shown, excerpt)


def _predictions_from_cells(table: Table, column: str, labels: Labels, settings: LayoutSettings) -> tuple[Coded, Ints]:
    items, row, _, width = read_label_cells(table, column, settings.label_separator)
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


def _predictions_from_columns(table: Table, columns: dict[str, str]) -> tuple[Coded, Ints]:
    """Read one column of flags per class, and return the predicted classes with their samples."""
    samples, codes = [], []
    for code, column in enumerate(columns):
        cells = table.coded(column)
        samples.append(np.flatnonzero(cells.where(lambda value: flag_of(value) is not False)))
        codes.append(np.where(cells.where(lambda value: flag_of(value) is None)[samples[-1]], len(columns), code))
    return Coded(np.concatenate(codes), [*names_of(columns.values()), _UNREAD]), np.concatenate(samples)


def _as_labels(predictions: list[str], labels: list[str], names: Sequence[str] | None) -> list[str]:
    """Return the label that each prediction means, or "" for an abstention.

    >>> _as_labels(["cat", "1", "I cannot say"], ["cat", "dog"], names=["cat", "dog"])
    ['cat', 'dog', '']
    """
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


def _abstention_notes(predicted: Coded, meant: list[str], labels: list[str], column: str) -> list[str]:
    """Return a note that counts the predictions that are no label, if there are any."""
    times = np.bincount(predicted.codes, minlength=len(meant)).tolist()
    abstentions: Counter[str] = Counter()
    for value, label, count in zip(predicted.values, meant, times, strict=True):
        if count and not label:
            abstentions[value] = count
    if not abstentions:
        return []
    commonest = [value for value, _ in abstentions.most_common()]
    shown = listed((value or "(blank)" for value in commonest), 5)
    note = (
        f"{counted(abstentions.total(), 'abstention')} in {quoted(column)}: {shown}. "
        "A prediction that is no true label fires no class, so its row is a miss."
    )
    known = {label.lower() for label in labels if label}
    if alike := [value for value in commonest if value.lower() in known]:
        note += (
            f" Only letter case keeps {listed(alike, 3)} from being a label. If your service overlooks that, spell "
            "them alike, since their errors are not counted."
        )
    return [note]

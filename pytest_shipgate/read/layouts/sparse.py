"""Layouts that score some classes of each sample: long files, and a list or object of scores in each row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pytest_shipgate.dataset import Batch, Excerpt, Scores
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts.pairs import Pairs, read_pairs
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.validate import read_scores
from pytest_shipgate.read.samples.flags import flag_of
from pytest_shipgate.read.samples.naming import by_other_case, name_indexes
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.stats.arrays import Floats, Ints, grouped, in_threads, split
from pytest_shipgate.text import natural_key, quoted


def sparse_scores(side: SampleTable, labels: Sequence[str], settings: LayoutSettings, left_out: Counter[str]) -> Scores:
    names, pairs = settings.class_names, read_pairs(side, settings.blanks_allowed, left_out)
    classes, place = pairs.classes, pairs.place
    score, signed, blanks = read_scores(
        pairs.cells, place, settings, lambda pair: f"of class {quoted(classes.values[classes.codes[pair]])}"
    )
    if "" in classes.values and (nameless := classes.where(lambda value: not value) & (score > -np.inf)).any():
        raise DataError(f"{place(int(nameless.argmax()))}: this score has no class. Name the class that it is for.")
    if names:
        filled = [value for value in classes.values if value]
        named = dict(zip(filled, name_indexes(filled, names, lambda value: place(classes.first(value))), strict=True))
        classes = classes.renamed(named.get(value, "") for value in classes.values)
    if not set(classes.values) & set(labels):
        spelt = by_other_case(classes.values, labels)
        classes = classes.renamed(spelt.get(value, value) for value in classes.values)
    order, edges = grouped(classes.codes, len(classes.values))
    columns: list[NDArray[Any]] = [pairs.sample, score]
    sample, in_order = in_threads(lambda values: values[order], columns, worthwhile=len(order) > 500_000)
    if (side.owner is not None or not side.is_long) and not _ascend_within(sample, edges):
        order, edges = _without_repeats(pairs._replace(classes=classes), score, side, left_out)
        sample, in_order = pairs.sample[order], score[order]
    scores, samples = split(in_order, edges), split(sample, edges)
    kept = sorted(
        (code for code, name in enumerate(classes.values) if name), key=lambda c: natural_key(classes.values[c])
    )
    batch = Batch(
        [classes.values[c] for c in kept], [scores[c] for c in kept], [samples[c] for c in kept], signed, blanks
    )
    index = np.full(len(classes.values), -1)
    index[kept] = np.arange(len(kept))

    def excerpt(size: int) -> Excerpt:
        first = np.flatnonzero(pairs.sample < size)
        first = first[index[classes.codes[first]] >= 0]
        return Excerpt(pairs.sample[first], index[classes.codes[first]], score[first])

    return Scores("long", list(batch.names), lambda: iter([batch]), pairs.columns, side.roles["score"], excerpt)


def _ascend_within(sample: Ints, edges: Ints) -> bool:
    """Then no class has a sample twice. It is so where each sample's rows lie together."""
    falls = np.flatnonzero(sample[1:] <= sample[:-1]) + 1
    return np.array_equal(edges[edges.searchsorted(falls)], falls)


def _without_repeats(pairs: Pairs, score: Floats, side: SampleTable, left_out: Counter[str]) -> tuple[Ints, Ints]:
    """The pairs by class, each once, and the edges between classes."""
    key = pairs.classes.codes.astype(np.int64) * side.size + pairs.sample
    order = key.argsort(kind="stable")
    key = key[order]
    repeats = np.flatnonzero(key[1:] == key[:-1])
    if len(repeats):
        one, other = order[repeats], order[repeats + 1]
        conflict = score[one] != score[other]
        if column := side.roles.get("correct"):
            right = side.table.coded(column).where(lambda value: flag_of(value) is True)
            conflict |= right[one] != right[other]
        if conflict.any():
            first, second = sorted(int(pair[conflict.argmax()]) for pair in (one, other))
            whose = f"id {quoted(side.ids()[int(pairs.sample[first])])}" if side.id_columns else "this sample"
            raise DataError(
                f"{pairs.place(second)}: {whose} has conflicting scores for class "
                f"{quoted(pairs.classes.values[pairs.classes.codes[first]])}, here and at {pairs.place(first)}. Keep "
                "one, or pick one model with `where`. For several detections in an image, use "
                "`columns: {group: NAME, id: none}`.",
                *(Fix("columns.group", [column], {"columns.id": "none"}) for column in side.id_columns[:1]),
            )
        left_out["exact repeats of an id, class and score"] = len(repeats)
        order, key = np.delete(order, repeats), np.delete(key, repeats)
    return order, key.searchsorted(np.arange(len(pairs.classes.values) + 1, dtype=np.int64) * side.size)

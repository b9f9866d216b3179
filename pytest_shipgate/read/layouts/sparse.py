"""Layouts that score some classes of each sample: long files, and a list or object of scores in each row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Batch, Coded, Scores
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.layouts.validate import read_scores
from pytest_shipgate.read.samples.align import SampleTable
from pytest_shipgate.read.samples.flags import yes_or_no
from pytest_shipgate.read.samples.naming import name_indexes
from pytest_shipgate.read.table.table import Table, flatten
from pytest_shipgate.stats.arrays import Floats, Ints, grouped, split
from pytest_shipgate.text import natural_key, quoted


class _Pairs(NamedTuple):
    classes: Coded
    cells: pl.Series
    sample: Ints
    place: Callable[[int], str]


def holds_pairs(dtype: pl.DataType) -> bool:
    return dtype.is_nested() and not (isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested())


def sparse_scores(side: SampleTable, settings: LayoutSettings, left_out: Counter[str]) -> Scores:
    allowed, names = settings.blanks_allowed, settings.class_names
    column, table = side.roles["score"], side.table
    row_per_pair = "class" in side.roles and not table.schema[side.roles["class"]].is_nested()
    if row_per_pair:
        sample = np.arange(table.height) if side.owner is None else side.owner
        pairs = _Pairs(table.coded(side.roles["class"]), table.cells(column), sample, table.place)
    else:
        pairs = _nested_pairs(side, allowed, left_out)
    classes, place = pairs.classes, pairs.place
    score, signed, blanks = read_scores(
        pairs.cells, place, allowed, lambda pair: f"of class {quoted(classes.values[classes.codes[pair]])}"
    )
    if (nameless := classes.where(lambda value: not value) & (score > -np.inf)).any():
        raise DataError(f"{place(int(nameless.argmax()))}: this score has no class. Name the class that it is for.")
    if names:
        filled = [value for value in classes.values if value]
        named = dict(zip(filled, name_indexes(filled, names, lambda value: place(classes.first(value))), strict=True))
        classes = classes.renamed(named.get(value, "") for value in classes.values)
    order, edges = grouped(classes.codes, len(classes.values))
    if side.owner is not None or not row_per_pair:
        order, edges = _without_repeats(pairs._replace(classes=classes), order, score, side, left_out)
    scores, samples = split(score[order], edges), split(pairs.sample[order], edges)
    kept = sorted(
        (code for code, name in enumerate(classes.values) if name), key=lambda c: natural_key(classes.values[c])
    )
    batch = Batch(
        [classes.values[c] for c in kept], [scores[c] for c in kept], [samples[c] for c in kept], signed, blanks
    )
    return Scores("long", list(batch.names), lambda: iter([batch]), [column], column)


def _nested_pairs(side: SampleTable, blanks_allowed: bool, left_out: Counter[str]) -> _Pairs:
    table, column = side.table, side.roles["score"]
    cells = table.cells(column)
    if cells.null_count() and not blanks_allowed:
        raise table.error(
            cells.is_null().arg_true()[0],
            f"{quoted(column)} is blank. Fill it in, or set `blank_scores: unscored` so that this row never fires.",
            Fix("blank_scores", ["unscored"]),
        )
    left_out["rows without scores, taken as unscored"] = cells.null_count()
    if "class" in side.roles:
        return _parallel_pairs(table, table.cells(side.roles["class"]), cells)
    if isinstance(cells.dtype, pl.Struct) and not any(field.dtype.is_nested() for field in cells.dtype.fields):
        cells = _struct_as_pairs(cells)
    elif not isinstance(cells.dtype, pl.List | pl.Array):  # a Parquet map
        cells = cells.to_physical()
    items, lengths = flatten(cells) if isinstance(cells.dtype, pl.List | pl.Array) else (pl.Series(), np.empty(0, int))
    fields = items.struct.fields if isinstance(items.dtype, pl.Struct) else []
    keys = next((pair for pair in (("label", "score"), ("key", "value")) if set(pair) <= set(fields)), None)
    if keys is None:
        raise DataError(
            f"{table.name}: {quoted(column)} holds neither a {{class: score}} object nor a list of "
            "{label, score}. Name another column."
        )
    return _listed_pairs(table, items.struct.field(keys[0]), items.struct.field(keys[1]).alias(column), lengths)


def _parallel_pairs(table: Table, classes: pl.Series, scores: pl.Series) -> _Pairs:
    """A list of classes beside a list of their scores."""
    remedy = f"Give {quoted(classes.name)} and {quoted(scores.name)} a list each, of the same length."
    if holds_pairs(classes.dtype) or holds_pairs(scores.dtype) or not scores.dtype.is_nested():
        raise DataError(f"{table.name}: the classes and their scores are of unlike shapes. {remedy}")
    (names, lengths), (values, score_lengths) = flatten(classes), flatten(scores)
    if (unequal := lengths != score_lengths).any():
        raise table.error(int(unequal.argmax()), f"the lists are of unequal lengths. {remedy}")
    return _listed_pairs(table, names, values, lengths)


def _listed_pairs(table: Table, classes: pl.Series, scores: pl.Series, lengths: Ints) -> _Pairs:
    sample = np.repeat(np.arange(len(lengths)), lengths)
    coded = table.encode_classes(classes)
    return _Pairs(coded, scores, sample, lambda pair: table.place(int(sample[pair])))


def _struct_as_pairs(cells: pl.Series) -> pl.Series:
    """A columnar file stores a key that an object lacks as null, so null is unscored here."""
    fields = cells.struct.unnest().get_columns()
    if {field.name for field in fields} == {"label", "score"}:
        return cells.reshape((-1, 1))
    kind = pl.Float64 if all(field.dtype.is_numeric() for field in fields) else pl.String
    pairs = (pl.struct(label=pl.lit(field.name), score=field.cast(kind)) for field in fields)
    scored = pl.element().filter(pl.element().struct.field("score").is_not_null())
    return pl.select(pl.concat_list(pairs).list.eval(scored)).to_series()


def _without_repeats(
    pairs: _Pairs, by_class: Ints, score: Floats, side: SampleTable, left_out: Counter[str]
) -> tuple[Ints, Ints]:
    """The pairs by class, each once, and the edges between classes."""
    key = pairs.classes.codes.astype(np.int64) * side.size + pairs.sample
    order = by_class if (np.diff(pairs.sample) >= 0).all() else key.argsort()  # a sample's rows are mostly together
    key = key[order]
    repeats = np.flatnonzero(key[1:] == key[:-1])
    if len(repeats):
        one, other = order[repeats], order[repeats + 1]
        conflict = score[one] != score[other]
        if column := side.roles.get("correct"):
            right = yes_or_no(side.table.coded(column), side.table.place, column)[0]
            conflict |= right[one] != right[other]
        if conflict.any():
            first, second = sorted(int(pair[conflict.argmax()]) for pair in (one, other))
            whose = f"id {quoted(side.ids()[int(pairs.sample[first])])}" if "id" in side.roles else "this sample"
            raise DataError(
                f"{pairs.place(second)}: {whose} has conflicting scores for class "
                f"{quoted(pairs.classes.values[pairs.classes.codes[first]])}, here and at {pairs.place(first)}. Keep "
                "one, or pick one model with `where`. For several detections in an image, use "
                "`columns: {group: NAME, id: none}`.",
                Fix("where"),
                Fix("columns.group"),
            )
        left_out["exact repeats of an id, class and score"] = len(repeats)
        order, key = np.delete(order, repeats), np.delete(key, repeats)
    return order, key.searchsorted(np.arange(len(pairs.classes.values) + 1) * side.size)

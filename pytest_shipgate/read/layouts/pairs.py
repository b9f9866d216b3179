"""Pairs of a class and its score, from each way of listing them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.source import RANK
from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError, Fix
from pytest_shipgate.read.layouts.candidates import score_paths
from pytest_shipgate.read.samples.patterns import ranks
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.table.cells import MISSING_OR_NAN, as_numbers, as_text, flatten
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import listed, quoted


class Pairs(NamedTuple):
    classes: Coded
    cells: pl.Series
    sample: Ints
    place: Callable[[int], str]
    columns: list[str]  # those that they came from


def holds_pairs(dtype: pl.DataType) -> bool:
    return dtype.is_nested() and not (isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested())


def read_pairs(side: SampleTable, blanks_allowed: bool, left_out: Counter[str]) -> Pairs:
    table, column = side.table, side.roles["score"]
    if RANK in column:
        return _numbered_pairs(table, side.roles["class"], column)
    if side.is_long:
        sample = np.arange(table.height) if side.owner is None else side.owner
        return Pairs(table.coded(side.roles["class"]), table.cells(column), sample, table.place, [column])
    return _nested_pairs(side, blanks_allowed, left_out)


def _numbered_pairs(table: Table, class_pattern: str, score_pattern: str) -> Pairs:
    """Columns such as top_1, conf_1, top_2, conf_2. A rank that is blank in both is no pair."""
    classes, scores = ranks(class_pattern, table.schema), ranks(score_pattern, table.schema)
    if not classes or classes.keys() != scores.keys():
        raise DataError(
            f"{table.name}: {quoted(class_pattern)} and {quoted(score_pattern)} must fit columns with the same "
            f"numbers. Correct them; the columns are {listed(table.schema, 30)}."
        )
    by_rank = [
        pl.DataFrame({"class": table.texts(classes[rank]), "score": table.cells(scores[rank])}).with_row_index("row")
        for rank in sorted(classes)
    ]
    pairs = pl.concat(by_rank, how="vertical_relaxed").sort("row", maintain_order=True)
    blank_score = as_text(pairs["score"]).str.to_lowercase().is_in(MISSING_OR_NAN)
    pairs = pairs.filter(~(pairs["class"].str.to_lowercase().is_in(MISSING_OR_NAN) & blank_score))
    sample, cells = pairs["row"].to_numpy().astype(np.int64), pairs["score"].alias(score_pattern)
    columns = [*classes.values(), *scores.values()]
    return Pairs(
        table.encode_classes(pairs["class"]), cells, sample, lambda pair: table.place(int(sample[pair])), columns
    )


def _nested_pairs(side: SampleTable, blanks_allowed: bool, left_out: Counter[str]) -> Pairs:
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
        problem = f"{quoted(column)} holds neither a {{class: score}} object nor a list of {{label, score}}."
        raise _not_pairs(f"{table.name}: {problem}", table, column)
    pairs = _listed_pairs(table, items.struct.field(keys[0]), items.struct.field(keys[1]).alias(column), lengths)
    try:
        as_numbers(pairs.cells.head(int(lengths[0])), pairs.place)
    except DataError as error:  # the first object is a record of many things, and not of classes
        raise _not_pairs(str(error), table, column) from None
    return pairs


def _not_pairs(problem: str, table: Table, column: str) -> DataError:
    paths = score_paths(table, column)
    remedy = f"If the score lies inside, name its path with `columns: {{score: PATH}}`: {listed(paths)}."
    return DataError(
        f"{problem} {remedy if paths else 'Name another column as the score.'}", Fix("columns.score", paths)
    )


def _parallel_pairs(table: Table, classes: pl.Series, scores: pl.Series) -> Pairs:
    """A list of classes beside a list of their scores."""
    remedy = f"Give {quoted(classes.name)} and {quoted(scores.name)} a list each, of the same length."
    if holds_pairs(classes.dtype) or holds_pairs(scores.dtype) or not scores.dtype.is_nested():
        raise DataError(f"{table.name}: the classes and their scores are of unlike shapes. {remedy}")
    (names, lengths), (values, score_lengths) = flatten(classes), flatten(scores)
    if (unequal := lengths != score_lengths).any():
        raise table.error(int(unequal.argmax()), f"the lists are of unequal lengths. {remedy}")
    return _listed_pairs(table, names, values.alias(scores.name), lengths)


def _listed_pairs(table: Table, classes: pl.Series, scores: pl.Series, lengths: Ints) -> Pairs:
    sample = np.repeat(np.arange(len(lengths)), lengths)
    coded = table.encode_classes(classes)
    return Pairs(coded, scores, sample, lambda pair: table.place(int(sample[pair])), [scores.name])


def _struct_as_pairs(cells: pl.Series) -> pl.Series:
    """A columnar file stores a key that an object lacks as null, so null is unscored here."""
    fields = cells.struct.unnest().get_columns()
    if {field.name for field in fields} == {"label", "score"}:
        return cells.reshape((-1, 1))
    kind = pl.Float64 if all(field.dtype.is_numeric() for field in fields) else pl.String
    pairs = (pl.struct(label=pl.lit(field.name), score=field.cast(kind)) for field in fields)
    scored = pl.element().filter(pl.element().struct.field("score").is_not_null())
    return pl.select(pl.concat_list(pairs).list.eval(scored)).to_series()

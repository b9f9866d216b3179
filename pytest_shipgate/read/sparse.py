"""Layouts that score some classes of each sample: long files, and a list or object of scores in each row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.source import RANK
from pytest_shipgate.dataset import Batch, Blanks, Coded, Excerpt, Scores
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import MISSING_OR_NAN, as_numbers, as_text, flag_of, flatten
from pytest_shipgate.read.columns import ranked_columns
from pytest_shipgate.read.labels import match_by_case, name_indexes
from pytest_shipgate.read.roles import SampleTable
from pytest_shipgate.read.scores import LayoutSettings, blank_cells, read_scores
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Floats, Ints, grouped
from pytest_shipgate.text import listed, natural_key, quoted

_NAME_A_PATH = (
    "Name another column, or the path to a score inside this one, with `columns: {score: PATH}`. "
    "In a path, write {class} for the class, or {k} for the rank."
)


def sparse_scores(
    sample_table: SampleTable, labels: Sequence[str], settings: LayoutSettings, left_out: Counter[str]
) -> Scores:
    """Return the scores of a table whose rows name their own classes. A pair that is not listed is unscored."""
    pairs = _read_pairs(sample_table, settings.blanks_allowed, left_out)
    written = pairs.classes
    score, signed, blanks = read_scores(
        pairs.cells, pairs.place, settings, lambda pair: f"of class {quoted(written.values[written.codes[pair]])}"
    )
    if "" in written.values and (nameless := written.where(lambda value: not value) & (score > -np.inf)).any():
        raise DataError(
            f"{pairs.place(int(nameless.argmax()))}: this score has no class. Name the class that it is for."
        )
    classes = _spell_as_labels(pairs, labels, settings.class_names)

    if sample_table.is_long and sample_table.owner is None:  # a row is a sample, so no pair can repeat
        order, edges = grouped(classes.codes, len(classes.values))
    else:
        order, edges = _without_repeats(pairs._replace(classes=classes), score, sample_table, left_out)
    sample, sorted_score = pairs.sample[order], score[order]

    named = [code for code, name in enumerate(classes.values) if name]
    named.sort(key=lambda code: natural_key(classes.values[code]))
    names = [classes.values[code] for code in named]
    spans = [slice(edges[code], edges[code + 1]) for code in named]
    batch = Batch(names, [sorted_score[span] for span in spans], [sample[span] for span in spans], signed, blanks)
    index = np.full(len(classes.values), -1)
    index[named] = np.arange(len(named))

    def excerpt(size: int) -> Excerpt:
        first = np.flatnonzero(pairs.sample < size)
        first = first[index[classes.codes[first]] >= 0]
        return Excerpt(pairs.sample[first], index[classes.codes[first]], score[first])

    def find_blanks() -> Blanks:
        blank, size = blank_cells(pairs.cells, pairs.place), sample_table.size
        listed_pairs, blank_pairs = (np.bincount(rows, minlength=size) for rows in (pairs.sample, pairs.sample[blank]))
        unscored = (listed_pairs > 0) & (listed_pairs == blank_pairs)  # an empty list is an answer: no class fires
        if RANK in shown:
            unscored |= listed_pairs == 0
        elif not sample_table.is_long:
            unscored |= sample_table.table.cells(shown).is_null().to_numpy()
        in_order = blank[order]
        return Blanks(unscored, {name: sample[span][in_order[span]] for name, span in zip(names, spans, strict=True)})

    shown = sample_table.roles["score"]
    return Scores("long", list(names), lambda: iter([batch]), pairs.columns, shown, excerpt, blanks=find_blanks)


def _spell_as_labels(pairs: _Pairs, labels: Sequence[str], names: Sequence[str] | None) -> Coded:
    """Rename the pairs' classes by `class_names`, and then by letter case if none is a label."""
    classes = pairs.classes
    if names:
        filled = [value for value in classes.values if value]
        new_names = name_indexes(filled, names, lambda value: pairs.place(pairs.classes.first(value)))
        named = dict(zip(filled, new_names, strict=True))
        classes = classes.renamed(named.get(value, "") for value in classes.values)
    if not set(classes.values) & set(labels):
        spelt = match_by_case(classes.values, labels)
        classes = classes.renamed(spelt.get(value, value) for value in classes.values)
    return classes


def _without_repeats(
    pairs: _Pairs, score: Floats, sample_table: SampleTable, left_out: Counter[str]
) -> tuple[Ints, Ints]:
    """Order the pairs by class, drop exact repeats and refuse conflicting ones.

    Return the order and the edges between classes.
    """
    key = pairs.classes.codes.astype(np.int64) * sample_table.size + pairs.sample
    order = key.argsort(kind="stable")
    key = key[order]
    repeats = np.flatnonzero(key[1:] == key[:-1])
    if len(repeats):
        one, other = order[repeats], order[repeats + 1]
        conflict = score[one] != score[other]
        if column := sample_table.roles.get("correct"):
            verdicts = sample_table.table.coded(column)
            codes = verdicts.renamed(
                value if flag_of(value) is None else str(flag_of(value)) for value in verdicts.values
            ).codes
            conflict |= codes[one] != codes[other]
        if conflict.any():
            first, second = sorted(int(pair[conflict.argmax()]) for pair in (one, other))
            raise DataError(
                f"{pairs.place(second)}: this sample has conflicting scores for class "
                f"{quoted(pairs.classes.values[pairs.classes.codes[first]])}, here and at {pairs.place(first)}. Keep "
                "one, or pick one model with `where`. For several detections in an image, use "
                "`columns: {group: NAME, id: none}`."
            )
        left_out["exact repeats of an id, class and score"] = len(repeats)
        order, key = np.delete(order, repeats), np.delete(key, repeats)
    return order, key.searchsorted(np.arange(len(pairs.classes.values) + 1, dtype=np.int64) * sample_table.size)


class _Pairs(NamedTuple):
    """Pairs of a class and its score, with the sample that each belongs to."""

    classes: Coded
    cells: pl.Series
    sample: Ints
    place: Callable[[int], str]
    columns: list[str]  # those that they came from


def holds_pairs(dtype: pl.DataType) -> bool:
    """Whether cells of this type name their own classes, unlike a plain list of scores."""
    return dtype.is_nested() and not (isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested())


def _read_pairs(sample_table: SampleTable, blanks_allowed: bool, left_out: Counter[str]) -> _Pairs:
    table, column = sample_table.table, sample_table.roles["score"]
    if RANK in column:
        return _numbered_pairs(table, sample_table.roles["class"], column)
    if sample_table.is_long:
        sample = np.arange(table.height) if sample_table.owner is None else sample_table.owner
        return _Pairs(table.coded(sample_table.roles["class"]), table.cells(column), sample, table.place, [column])
    return _nested_pairs(sample_table, blanks_allowed, left_out)


def _numbered_pairs(table: Table, class_pattern: str, score_pattern: str) -> _Pairs:
    """Read columns such as top_1, conf_1, top_2 and conf_2. A rank that is blank in both is no pair."""
    classes, scores = ranked_columns(class_pattern, table.schema), ranked_columns(score_pattern, table.schema)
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
    return _Pairs(
        table.encode_classes(pairs["class"]), cells, sample, lambda pair: table.place(int(sample[pair])), columns
    )


def _nested_pairs(sample_table: SampleTable, blanks_allowed: bool, left_out: Counter[str]) -> _Pairs:
    """Read `{class: score}` objects, lists of `{label, score}`, or lists of scores beside lists of classes."""
    table, column = sample_table.table, sample_table.roles["score"]
    cells = table.cells(column)
    if cells.null_count() and not blanks_allowed:
        raise table.error(
            cells.is_null().arg_true()[0],
            f"{quoted(column)} is blank. Fill it in, or set `blank_scores: unscored` so that this row never fires.",
        )
    left_out["rows without scores, taken as unscored"] = cells.null_count()
    if "class" in sample_table.roles:
        return _parallel_pairs(table, table.cells(sample_table.roles["class"]), cells)
    if isinstance(cells.dtype, pl.Struct) and not any(field.dtype.is_nested() for field in cells.dtype.fields):
        cells = _struct_as_pairs(cells)
    elif not isinstance(cells.dtype, pl.List | pl.Array):  # a Parquet map
        cells = cells.to_physical()
    items, lengths = flatten(cells) if isinstance(cells.dtype, pl.List | pl.Array) else (pl.Series(), np.empty(0, int))
    fields = items.struct.fields if isinstance(items.dtype, pl.Struct) else []
    keys = next((pair for pair in (("label", "score"), ("key", "value")) if set(pair) <= set(fields)), None)
    if keys is None:
        problem = f"{quoted(column)} holds neither a {{class: score}} object nor a list of {{label, score}}."
        raise DataError(f"{table.name}: {problem} {_NAME_A_PATH}")
    pairs = _listed_pairs(table, items.struct.field(keys[0]), items.struct.field(keys[1]).alias(column), lengths)
    try:
        as_numbers(pairs.cells.head(int(lengths[0])), pairs.place, blanks_allowed)
    except DataError as error:  # the first object is a record of many things, and not of classes
        raise DataError(f"{error} {_NAME_A_PATH}") from None
    return pairs


def _parallel_pairs(table: Table, classes: pl.Series, scores: pl.Series) -> _Pairs:
    """Read a list of classes beside a list of their scores."""
    remedy = f"Give {quoted(classes.name)} and {quoted(scores.name)} a list each, of the same length."
    if holds_pairs(classes.dtype) or holds_pairs(scores.dtype) or not scores.dtype.is_nested():
        raise DataError(f"{table.name}: the classes and their scores are of unlike shapes. {remedy}")
    (names, lengths), (values, score_lengths) = flatten(classes), flatten(scores)
    if (unequal := lengths != score_lengths).any():
        raise table.error(int(unequal.argmax()), f"the lists are of unequal lengths. {remedy}")
    return _listed_pairs(table, names, values.alias(scores.name), lengths)


def _listed_pairs(table: Table, classes: pl.Series, scores: pl.Series, lengths: Ints) -> _Pairs:
    """Make pairs of flattened lists. `lengths` says how many belong to each row."""
    sample = np.repeat(np.arange(len(lengths)), lengths)
    coded = table.encode_classes(classes)
    return _Pairs(coded, scores, sample, lambda pair: table.place(int(sample[pair])), [scores.name])


def _struct_as_pairs(cells: pl.Series) -> pl.Series:
    """Convert a struct with a field per class to lists of pairs.

    A null field is a key that the object lacked, and is dropped.
    """
    fields = cells.struct.unnest().get_columns()
    if {field.name for field in fields} == {"label", "score"}:
        return cells.reshape((-1, 1))
    kind = pl.Float64 if all(field.dtype.is_numeric() for field in fields) else pl.String
    pairs = (pl.struct(label=pl.lit(field.name), score=field.cast(kind)) for field in fields)
    scored = pl.element().filter(pl.element().struct.field("score").is_not_null())
    return pl.select(pl.concat_list(pairs).list.eval(scored)).to_series()

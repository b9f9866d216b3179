"""Turning rows into samples: applying `where`, grouping rows by id, and joining the scores with a truth file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from pytest_shipgate.dataset import Ids
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import matching_values
from pytest_shipgate.read.columns import has_fractions, plain_columns
from pytest_shipgate.read.roles import (
    SampleSettings,
    SampleTable,
    combine_ids,
    find_column,
    missing_column_error,
)
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.text import counted, did_you_mean, listed, quoted

WITHOUT_SCORES = "samples without a score"

_MOST_SHOWN = 20  # values of a column; more may be people or things


def align_samples(tables: list[SampleTable], settings: SampleSettings, left_out: Counter[str]) -> list[SampleTable]:
    """Group each table's rows into samples, and put the truth in the order of the scores.

    Samples that only the truth has come last.
    """
    scores = _group_by_id(tables[0], tables[0].is_long)
    if len(tables) == 1:
        return [scores]
    truth = _group_by_id(tables[1], tables[0].is_long)
    if not scores.id_columns or not truth.id_columns:
        _check_lengths(scores, truth)
        if settings.columns.get("id", "").lower() != "none":
            _check_order(scores, truth)
        return [scores, truth]

    position = _find_positions(truth.ids(), scores.ids()).copy()
    unscored = position < 0
    _check_unscored(scores, truth, unscored, settings)
    labelled = np.zeros(scores.size, bool)
    labelled[position[~unscored]] = True
    if unscored.any() and settings.blank_scores == "skip":
        left_out[WITHOUT_SCORES] += int(unscored.sum())
        return align_samples([tables[0], truth.keep(~unscored)], settings, left_out)
    if not labelled.all():
        if settings.blank_labels == "negative":
            return align_samples([tables[0], _with_blank_labels(tables[1], scores, ~labelled)], settings, left_out)
        if settings.blank_labels != "skip":
            # With a separator, skipping would also drop every empty label, and those are the negatives.
            way = "remove their scores" if settings.label_separator else "set `blank_labels: skip` to leave them out"
            remedy = f"Label them, or {way}. If the truth lists only what is present, set `blank_labels: negative`."
            raise _missing_id_error(scores, truth, ~labelled, remedy)
        kept = scores.keep(labelled)
        left_out["rows that the truth file lacks"] += scores.table.height - kept.table.height
        return align_samples([kept, tables[1]], settings, left_out)
    position[unscored] = np.arange(scores.size, truth.size)
    return [scores, _reorder_samples(truth, position)]


def _with_blank_labels(truth: SampleTable, scores: SampleTable, missing: Bools) -> SampleTable:
    """Give the truth a row with a blank label for each scored sample that it lacks."""
    rows = scores.by_sample.take(np.flatnonzero(missing))
    columns = zip(truth.id_columns, scores.id_columns, strict=True)
    ids = pl.DataFrame({theirs: rows.texts(ours) for theirs, ours in columns})
    return replace(truth, table=truth.table.with_blank_rows(ids, rows.place))


def _check_unscored(scores: SampleTable, truth: SampleTable, unscored: Bools, settings: SampleSettings) -> None:
    """Refuse ids that only the truth has, unless `blank_scores` allows them and some id is in both tables."""
    if unscored.all():
        raise _missing_id_error(truth, scores, unscored, "No id is in both files: check that they spell ids alike.")
    if unscored.any() and settings.blank_scores == "error":
        remedy = (
            "Score them, or set `blank_scores: unscored` so that they never fire and their classes count as missed. "
            "If they belong to another split, set `blank_scores: skip`."
        )
        raise _missing_id_error(truth, scores, unscored, remedy)


def _reorder_samples(truth: SampleTable, position: Ints) -> SampleTable:
    order = np.empty_like(position)
    order[position] = np.arange(truth.size)
    if truth.owner is not None and truth.first is not None:
        return replace(truth, owner=position[truth.owner], first=truth.first[order])
    return replace(truth, table=truth.table.take(order))


def _group_by_id(sample_table: SampleTable, several_rows: bool) -> SampleTable:
    """Assign each row to the sample of its id. Unless a sample may have `several_rows`, a repeated id is refused."""
    if not sample_table.id_columns:
        return sample_table
    for column in sample_table.id_columns:
        if (blank := sample_table.table.texts(column) == "").any():
            problem = f"the id in {quoted(column)} is blank. Give every row its id."
            raise sample_table.table.error(blank.arg_true()[0], problem)
    if surely_unique(ids := sample_table.ids()):
        return sample_table
    owner, first = number_keys(ids)
    if len(first) == len(ids):
        return sample_table
    if not several_rows:
        raise _repeated_id_error(sample_table, owner, first)
    return replace(sample_table, owner=owner, first=first)


def _missing_id_error(sample_table: SampleTable, other: SampleTable, missing: Bools, remedy: str) -> DataError:
    """Return the error for ids that one table has and the other lacks."""
    sample = int(missing.argmax())
    return sample_table.by_sample.error(
        sample,
        f"this row's id is missing from {other.table.name} ({counted(missing.sum(), 'such id')} in all). {remedy}",
    )


def _check_lengths(scores: SampleTable, truth: SampleTable) -> None:
    """Refuse tables, or pairs of files, that are joined by position and have unequal lengths."""
    pairs = [(scores.table.name, scores.size, truth.table.name, truth.size)]
    if len(scores.table.parts) == len(truth.table.parts) and scores.table.rows is None and scores.owner is None:
        pairs += [
            (a.name, a.height, b.name, b.height) for a, b in zip(scores.table.parts, truth.table.parts, strict=True)
        ]
    for name, size, truth_name, truth_size in pairs:
        if size != truth_size:
            remedy = "export both again, or join them by the columns that name a sample: `columns: {id: NAME}`."
            if empty := truth.table.left_out["empty rows"]:
                remedy += f" The truth has {counted(empty, 'empty row')} too: fill in any that is a sample."
            if abs(size - truth_size) == 1:
                remedy += " One file may have a header that was taken for a row, or none."
            raise DataError(
                f"{name} has {counted(size, 'row')} and {truth_name} has {truth_size:,}: the lengths are unequal from "
                f"row {min(size, truth_size) + 1}. Rows are paired by position; {remedy}"
            )


def _check_order(scores: SampleTable, truth: SampleTable) -> None:
    """Refuse a join by position if both tables have the same unique values in different orders."""
    for columns, ours, theirs in _possible_keys(scores, truth):
        if (ours != theirs).any():
            raise scores.by_sample.error(
                (ours != theirs).arg_true()[0],
                f"{truth.table.name} has the values of {listed(columns)} in another order, and no id joins the "
                f"files. Join them with `columns: {{id: {id_as_yaml(columns)}}}`, or by position with `id: none`.",
            )


def _possible_keys(scores: SampleTable, truth: SampleTable) -> Iterator[tuple[list[str], pl.Series, pl.Series]]:
    """Yield columns that could be the id, with their values in each table."""
    if in_truth := dict(_unique_columns(truth)):
        for column, ours in _unique_columns(scores):
            for other, theirs in in_truth.items():
                if (ours != theirs).any() and (ours.sort() == theirs.sort()).all():
                    yield [column if truth.id_columns else other], ours, theirs
    shared = _shared_key(scores, truth)
    # A lone column of numbers may be an index that only one file reset.
    if len(shared) > 1 or (shared and not scores.table.is_numeric(shared[0])):
        yield shared, combine_ids(scores.by_sample, shared), combine_ids(truth.by_sample, shared)


def _may_be_key(sample_table: SampleTable, column: str) -> bool:
    """Whether a column could be an id: it is plain, has no fractions, and holds neither labels nor outputs."""
    outputs = (sample_table.roles.get(role) for role in ("label", "score", "class", "prediction"))
    return (
        not sample_table.table.schema[column].is_nested()
        and column not in outputs
        and not has_fractions(sample_table.table, column)
    )


def _unique_columns(sample_table: SampleTable) -> Iterator[tuple[str, pl.Series]]:
    """Yield each column that could be an id and never repeats, with its values."""
    table = sample_table.by_sample
    for column in table.schema:
        if _may_be_key(sample_table, column) and surely_unique(values := table.texts(column)):
            yield column, values


def _shared_key(scores: SampleTable, truth: SampleTable) -> list[str]:
    """Return the columns that both tables have, if together they tell the rows apart, as a query and a document do."""
    shared = plain_columns(scores.table, (column for column in scores.table.schema if column in truth.table.schema))
    shared = [column for column in shared if _may_be_key(scores, column) and _may_be_key(truth, column)]
    # One name may stand for different things, as the second field of a search run and of its judgements do.
    shared = [c for c in shared[:10] if scores.table.texts(c).is_in(truth.table.texts(c).unique().implode()).any()]
    checked = [truth] if scores.is_long else [scores, truth]
    if shared and all(surely_unique(combine_ids(sample_table.by_sample, shared)) for sample_table in checked):
        return shared
    return []


def id_as_yaml(columns: list[str]) -> str:
    """Write the columns of an id as they are typed in the config."""
    return quoted(columns[0]) if len(columns) == 1 else f"[{listed(columns)}]"


class TextIds:
    """The samples' ids as text, so that layers of any format can be joined by them."""

    def __init__(self, series: pl.Series, place: Callable[[int], str]) -> None:
        self.series, self._place = series, place

    def place(self, sample: int) -> str:
        """Return a sample's file and line, which stand for its id in messages."""
        return self._place(sample)

    def texts(self, samples: Ints) -> list[str]:
        """Return the ids of some samples."""
        return self.series.gather(samples).to_list()

    def positions_in(self, other: Ids) -> Ints:
        """Return, for each id here, the sample of `other` that has it, or -1."""
        assert isinstance(other, TextIds)
        return _find_positions(self.series, other.series)


def _find_positions(ids: pl.Series, among: pl.Series) -> Ints:
    """Return the position of each id among others that do not repeat, or -1."""
    if len(ids) == len(among) and (ids == among).all():
        return np.arange(len(ids), dtype=np.int64)
    return ids.replace_strict(among, pl.int_range(len(among), eager=True), default=-1, return_dtype=pl.Int64).to_numpy()


def surely_unique(ids: pl.Series) -> bool:
    """Whether the ids' hashes are all different, which proves that the ids are.

    Very rarely, unique ids fail this test.
    """
    return bool(np.diff(np.sort(ids.hash().to_numpy())).all())


def number_keys(keys: pl.Series) -> tuple[Ints, Ints]:
    """Number the distinct keys in order of appearance. Return each row's number, and each key's first row.

    >>> numbers, first = number_keys(pl.Series(["b", "b", "a", "b"]))
    >>> numbers.tolist(), first.tolist()
    ([0, 0, 1, 0], [0, 2])
    """
    earliest = _first_row_of_key(keys)
    is_first = earliest == np.arange(len(keys))
    return (is_first.cumsum(dtype=np.int64) - 1)[earliest], np.flatnonzero(is_first)


def _first_row_of_key(keys: pl.Series) -> Ints:
    """Return, for each row, the first row with the same key.

    Small whole numbers, as groups often are, need no hashing.
    """
    whole = keys.dtype in (pl.Int32, pl.Int64) and not keys.null_count()
    numbers: Ints | None = keys.to_numpy() if whole else None
    if numbers is None or numbers.min() < 0 or numbers.max() > 4 * len(keys):
        rows = keys.alias("key").to_frame().with_row_index("row")
        return rows.select(pl.col("row").min().over("key")).to_series().to_numpy().astype(np.int64)
    first = np.full(int(numbers.max()) + 1, len(keys), np.int64)
    np.minimum.at(first, numbers, np.arange(len(keys), dtype=np.int64))
    return first.take(numbers)


def apply_where(tables: list[SampleTable], settings: SampleSettings, left_out: Counter[str]) -> list[SampleTable]:
    """Keep the rows that `where` asks for. Its columns may be in either table."""
    masks: list[Bools | None] = [None] * len(tables)
    for name, value in settings.where.items():
        columns = [find_column(name, sample_table.table) for sample_table in tables]
        if not any(columns):
            raise missing_column_error(name, "where", (sample_table.table for sample_table in tables))
        for index, column in enumerate(columns):
            if column:
                masks[index] = _narrow_mask(masks[index], tables[index], column, value)
    if len(tables) == 2:
        scores, truth = tables
        masks = [_drop_orphans(scores, masks[0], truth, masks[1]), _drop_orphans(truth, masks[1], scores, masks[0])]

    kept = []
    reasons = ("rows outside `where`", "truth rows outside `where`")
    for sample_table, mask, reason in zip(tables, masks, reasons, strict=False):
        if mask is None:
            kept.append(sample_table)
        else:
            left_out[reason] = int((~mask).sum())
            kept.append(replace(sample_table, table=sample_table.table.take(np.flatnonzero(mask))))
    return kept


def _narrow_mask(mask: Bools | None, sample_table: SampleTable, column: str, value: str) -> Bools:
    """Narrow a mask to the rows whose column has this value, and refuse to keep none."""
    table = sample_table.table
    coded = table.coded(column, lambda _: None)
    fits = coded.where(matching_values(value, coded.values).__contains__)
    if mask is not None:
        fits = fits & mask
    if not fits.any():
        hint = f"{did_you_mean(value, coded.values[:1000])} That column holds {listed(coded.values)}."
        if column in (*sample_table.id_columns, sample_table.roles.get("group")) or len(coded.values) > _MOST_SHOWN:
            hint = f" That column holds {counted(len(coded.values), 'value')}, which may be ids and are not shown."
        raise DataError(f"{table.name}: `where` keeps no row once {quoted(column)} must be {quoted(value)}.{hint}")
    return fits


def _drop_orphans(
    sample_table: SampleTable, own: Bools | None, other: SampleTable, others: Bools | None
) -> Bools | None:
    """Narrow a table's mask, so that a row also goes when `where` removed its partner in the other table."""
    if others is None:
        return own
    if sample_table.id_columns and other.id_columns:
        ids = other.row_ids()
        kept, removed = ids.filter(others), ids.filter(~others)
        if kept.is_in(removed.implode()).any():
            return own  # stacked models, each of which must cover every id
        stays = ~sample_table.row_ids().is_in(removed.implode()).to_numpy()
    elif sample_table.table.height == other.table.height:
        stays = others
    else:
        return own
    return stays if own is None else stays & own


def _repeated_id_error(sample_table: SampleTable, owner: Ints, first: Ints) -> DataError:
    """Return the error for an id that repeats in a file that should have one row for each."""
    row = int((first[owner] != np.arange(len(owner))).argmax())
    earlier = sample_table.table.place(int(first[owner[row]]))
    return sample_table.table.error(
        row,
        f"this row's id is repeated from {earlier}. "
        "Remove the repeat, or say why there is one. For several models or repeats, pick one with `where`. If each row "
        "scores one class, use `columns: {class: NAME}`. If it takes several columns to name a sample, list them all "
        "under `id`. If the rows only belong together, use `columns: {group: NAME, id: none}`, and if these are folds, "
        "`columns: {fold: NAME, id: none}`.",
    )

"""The sampling design: which samples are judged, and their counts, weights, groups, times, folds and slices."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.keys import MAX_FOLDS
from pytest_shipgate.dataset import Coded, Samples, Span
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.cells import are_flags, as_numbers, as_text, compact_codes, encode, is_missing
from pytest_shipgate.read.columns import is_plain
from pytest_shipgate.read.join import WITHOUT_SCORES, TextIds, align_samples, number_keys
from pytest_shipgate.read.labels import Labels, read_labels
from pytest_shipgate.read.roles import (
    SampleSettings,
    SampleTable,
    find_column,
    find_role_column,
    first_complete_column,
    missing_column_error,
)
from pytest_shipgate.read.tables import Table
from pytest_shipgate.read.times import plain_time_columns, read_times
from pytest_shipgate.stats import hashing, periods
from pytest_shipgate.stats.arrays import Bools, Floats, Hashes, Ints
from pytest_shipgate.stats.scores import Population, Timeline
from pytest_shipgate.text import counted, natural_key, quoted

BLANK_LABELS = "rows with a blank label"
# Sums of squared weights must neither overflow nor vanish.
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-50, 1e50


class LabelledSamples(NamedTuple):
    """The samples that are judged, with their labels, counts and weights."""

    tables: list[SampleTable]  # the score table, then any truth table
    labels: Labels
    counts: Ints | None
    weights: Floats | None


def select_samples(
    tables: list[SampleTable], settings: SampleSettings, left_out: Counter[str], again: bool = False
) -> LabelledSamples:
    """Align the tables, read the labels, and leave out samples with no known label, or with a count or weight of 0.

    It calls itself `again` on the rows that are left. Which labels are blank is decided the first time, on all rows.
    """
    tables, negative = align_samples(tables, settings, left_out), settings.blank_labels == "negative"
    if not again:
        refuse_ids_as_classes(tables)
    labels = read_labels(tables[-1], settings, is_binary(tables, settings), settled=again and not negative)
    if negative:
        left_out["rows with a blank label, taken as negative"] = int(labels.blank.sum())
        labels = labels._replace(blank=np.zeros_like(labels.blank))
    if labels.blank.any() and settings.blank_labels != "skip":
        raise DataError(
            f"{labels.place(int(labels.blank.argmax()))}: the label is blank "
            f'({counted(labels.blank.sum(), "such row")}). Fill it in. If a blank means "not this class", set '
            "`blank_labels: negative`. If it means not known, set `blank_labels: skip` to leave such rows out. "
            "If a cell lists several classes, or none, set `label_separator`."
        )
    for reason, dropped in (
        ("a blank label", labels.blank & labels.unknown),
        ("an `unlabelled` value", labels.unknown),
    ):
        if dropped.any():
            return select_samples(_drop_samples(dropped, reason, tables, left_out), settings, left_out, again=True)
    # Only now, since rows that nobody labelled often have no weight either.
    counts, weights = read_counts(tables), _read_weights(tables)
    for reason, amounts in (("a count of 0", counts), ("a weight of 0", weights)):
        if amounts is not None and not amounts.all():
            return select_samples(_drop_samples(amounts == 0, reason, tables, left_out), settings, left_out, again=True)
    left_out["labels of one class that are not known"] = sum(map(len, labels.hidden.values()))
    left_out["samples without scores, taken as unscored"] = tables[-1].size - tables[0].size
    return LabelledSamples(tables, labels, counts, weights)


def skip_samples(
    labelled: LabelledSamples, unscored: Bools, settings: SampleSettings, left_out: Counter[str]
) -> LabelledSamples:
    """Leave out the samples that have no score, as `blank_scores: skip` asks."""
    if unscored.all():
        raise DataError(f"{labelled.tables[0].table.name}: no row has a score. Check `columns`.")
    left_out[WITHOUT_SCORES] += int(unscored.sum())
    return select_samples([table.keep(~unscored) for table in labelled.tables], settings, left_out, again=True)


def refuse_ids_as_classes(tables: list[SampleTable]) -> None:
    """Refuse a column of ids in the place of classes, whose names every report would print."""
    for sample_table in tables:
        table = sample_table.table
        for role in ("label", "correct", "class", "prediction"):
            column = sample_table.roles.get(role, "")
            named = sample_table.id_columns == (column,) or column.lower() == "id"
            if named and not table.schema[column].is_nested() and table.texts(column).n_unique() == table.height > 2:
                raise DataError(
                    f"{table.name}: {quoted(column)} names the rows, so it cannot be the `{role}`. Correct `columns`."
                )


def is_binary(tables: list[SampleTable], settings: SampleSettings) -> bool:
    """Whether the layer has one score, or one yes-or-no prediction, per row."""
    sample_table = tables[0]
    if "prediction" in sample_table.roles:
        truth, label = tables[-1].table, tables[-1].roles.get("label", "")
        return bool(settings.positives) or (is_plain(truth, label) and are_flags(truth.coded(label).values))
    column = sample_table.roles.get("score", "")
    return (
        column in sample_table.table.schema
        and not sample_table.table.schema[column].is_nested()
        and "class" not in sample_table.roles
    )


def _drop_samples(dropped: Bools, reason: str, tables: list[SampleTable], left_out: Counter[str]) -> list[SampleTable]:
    """Remove some samples from every table, and count their rows in `left_out`."""
    scores, kept = tables[0], [sample_table.keep(~dropped) for sample_table in tables]
    if not kept[0].table.height:
        raise DataError(f"{scores.table.name}: every row has {reason}. Check `columns`.")
    left_out[f"rows with {reason}"] += scores.table.height - kept[0].table.height + int(dropped[scores.size :].sum())
    return kept


def read_counts(tables: list[SampleTable]) -> Ints | None:
    """Read the `count` column, if there is one: how many identical rows each row stands for."""
    if (found := find_role_column("count", tables)) is None:
        return None
    table, column = found
    cells = table.cells(column)
    counts = as_numbers(cells, table.place)[0]
    bad = ~((counts >= 0) & (counts == np.floor(counts)) & np.isfinite(counts))
    if cells.dtype == pl.String:
        bad |= cells.str.contains(r"[.,][0-9]{3}\s*$").fill_null(False).to_numpy()  # 1.000 may be a thousand
    if bad.any():
        row = int(bad.argmax())
        raise table.error(
            row, f"{quoted(cells[row])} in {quoted(column)} is not a count. Write a whole number, with digits only."
        )
    total = int(counts.sum(dtype=np.float64))
    limits.refuse_over(total, limits.MAX_TOTAL_COUNT, table.name, "counted rows", "Check the `count` column.")
    return counts.astype(np.int64)


def _read_weights(tables: list[SampleTable]) -> Floats | None:
    """Read the `weight` column, if there is one: how many production rows each row stands for."""
    if (found := find_role_column("weight", tables)) is None:
        return None
    table, column = found
    numbers, blank = as_numbers(table.cells(column), table.place)
    weights = numbers.astype(np.float64, copy=False)
    fine = (weights == 0) | ((weights >= _LEAST_WEIGHT) & (weights <= _MOST_WEIGHT))
    if not fine.all():
        row = int(fine.argmin())
        if row in blank:
            shown = "blank"
        elif np.isnan(weights[row]):
            shown = "NaN"
        else:
            shown = f"{weights[row]:g}"
        span = f" from {_LEAST_WEIGHT:g} to {_MOST_WEIGHT:g}" if 0 < weights[row] < np.inf else ""
        raise table.error(
            row,
            f"the weight in {quoted(column)} is {shown}. Write how many production rows this one stands for: a "
            f"positive number{span}, or 0 to leave the row out.",
        )
    return weights


def read_samples(labelled: LabelledSamples, settings: SampleSettings) -> Samples:
    """Read what each sample carries beside its labels: its id, fold, group, time, weight and slices."""
    tables, size = labelled.tables, labelled.tables[-1].size
    ids = next(
        (sample_table.ids() for sample_table in tables if sample_table.id_columns and sample_table.size == size), None
    )
    groups, rows = _read_groups(tables), tables[0].by_sample
    times = _read_times(tables, groups, labelled.counts)

    @cache
    def hash_keys() -> Hashes:
        if times is not None:
            keys = periods.lasting_keys(times.starts)
            return keys if groups is None else keys[groups.codes]
        if groups is not None:
            return _hash_keys(groups.names)[groups.codes]
        return hashing.hash_positions(size) if ids is None else _hash_keys(ids)

    def place(sample: int) -> str:
        return (rows if sample < rows.height else tables[-1].by_sample).place(sample)

    def names(samples: Ints) -> list[str]:
        return list(map(place, samples.tolist())) if ids is None else ids.gather(samples).to_list()

    def by_name(samples: Ints) -> Ints:
        return np.argsort(samples) if ids is None else ids.gather(samples).arg_sort().to_numpy()

    if settings.sampled_by == "score" and labelled.weights is None:
        raise DataError(
            f"{rows.name}: rows that were `sampled_by` score need weights, or the figures are not production's. "
            "Name them with `columns: {weight: NAME}` (in Python, `weights`)."
        )
    folds, given = _read_folds(tables, settings, groups, times, hash_keys)
    # Counted rows are totals, which no longer say what each group added.
    related = (
        groups is not None and len(groups.first) < size and not settings.independent_rows and labelled.counts is None
    )
    codes = groups.codes if groups is not None and related else None
    timeline = None
    if times is not None:
        timeline = Timeline(times.own_period, times.quarter, codes)
        if labelled.counts is None:  # a period is split where it crosses given folds
            codes = periods.renumbered(times.period.astype(np.int32) * len(folds.values) + folds.codes).astype(np.int32)
    population = Population(
        folds.codes, len(folds.values), labelled.counts, codes, labelled.weights, settings.sampled_by, timeline
    )
    if groups is not None:
        kind = "group"
    elif ids is not None:
        kind = "id"
    else:
        kind = "position"
    slices = {name: _read_slice(name, tables) for name in settings.slices}
    text_ids, quarters = None if ids is None else TextIds(ids, place), () if times is None else times.spans
    return Samples(population, folds.values, given, kind, hash_keys, names, place, by_name, slices, text_ids, quarters)


def _hash_keys(keys: pl.Series) -> Hashes:
    """Hash ids or group names. The hashes decide the folds, and must never change."""
    data = np.frombuffer(keys.str.join("").cast(pl.Binary).item(), np.uint8)
    return hashing.hash_texts(data, keys.str.len_bytes().to_numpy())


def _columns_named(name: str, tables: list[SampleTable]) -> list[tuple[SampleTable, str]]:
    """Return each table that has a column of this name, with that column."""
    return [(sample_table, column) for sample_table in tables if (column := find_column(name, sample_table.table))]


def _read_slice(name: str, tables: list[SampleTable]) -> Coded:
    """Read a column that the layer is sliced by."""
    if (found := first_complete_column(_columns_named(name, tables), tables[-1])) is None:
        raise missing_column_error(name, "slices", (sample_table.table for sample_table in tables))
    table, column = found
    place, remedy = f"{table.name}, column {quoted(column)}", "Slice by a coarser column."
    if any(sample_table.id_columns == (column,) for sample_table in tables):
        raise DataError(f"{place}: it holds the ids, so each slice would be one sample. {remedy}")
    coded = table.coded(column, lambda size: limits.refuse_over(size, limits.MAX_SLICE_VALUES, place, "slices", remedy))
    return _in_natural_order(coded.renamed(value or "(blank)" for value in coded.values))


def show_column(tables: list[SampleTable], name: str, samples: Ints) -> list[str]:
    """Return a column's cells as text, from each sample's first row. A sample that the table lacks gets a blank."""
    if not (holders := _columns_named(name, tables)):
        raise missing_column_error(name, "--show", (sample_table.table for sample_table in tables))
    sample_table, column = max(holders, key=lambda holder: holder[0].size)
    present = samples < sample_table.size
    cells = sample_table.by_sample.cells(column).gather(samples[present])
    if cells.dtype.is_nested():
        texts = ["" if cell is None else json.dumps(cell, ensure_ascii=False, default=str) for cell in cells.to_list()]
    else:
        texts = (cells.fill_null("") if cells.dtype == pl.String else as_text(cells)).to_list()
    shown = iter(texts)
    return [next(shown) if has_row else "" for has_row in present.tolist()]


class _Groups(NamedTuple):
    """The group of each sample."""

    table: Table  # with a row for each sample
    codes: Ints
    first: Ints  # each group's first sample
    names: pl.Series


def _read_groups(tables: list[SampleTable]) -> _Groups | None:
    if (found := find_role_column("group", tables)) is None:
        return None
    table, column = found
    whole = table.schema[column].is_integer()  # such groups are told apart without spelling them all out
    cells = table.cells(column) if whole else table.texts(column)
    codes, first = number_keys(cells)
    names = as_text(cells.gather(first)) if whole else cells.gather(first)
    if (blank := names == "").any():
        row = int(first[blank.arg_true()[0]])
        raise table.error(row, f"the group in {quoted(column)} is blank. Give every row its group.")
    return _Groups(table, codes, first, names)


class _Times(NamedTuple):
    """Where each sample lies in time."""

    place: str  # the table and the column
    starts: periods.Times  # the first time of each group, or of each sample where there are no groups
    period: Ints  # by the first time of the sample's group
    own_period: Ints  # by its own time, since a group that lasts long must not hide a trend
    quarter: Ints
    spans: list[Span]  # of each quarter


def _read_times(tables: list[SampleTable], groups: _Groups | None, counts: Ints | None) -> _Times | None:
    if (found := find_role_column("time", tables)) is None:
        return None
    table, column = found
    is_id = any(column in sample_table.id_columns for sample_table in tables) or column.lower() == "id"
    times = read_times(table.cells(column), table.place, private=is_id)
    starts = order = times.order
    period = own_period = periods.periods_of(order, counts)
    if groups is not None:
        starts = order[groups.first]
        np.minimum.at(starts, groups.codes, order)
        period = periods.periods_of(starts[groups.codes], counts)
    quarter, spans = periods.runs_of(own_period, 4), []
    for number in range(quarter.max() + 1):
        rows = np.flatnonzero(quarter == number)
        first, last = rows[order[rows].argmin()], rows[order[rows].argmax()]
        spans.append(Span(times.shown(int(first)), times.shown(int(last))))
    return _Times(f"{table.name}, column {quoted(column)}", starts, period, own_period, quarter, spans)


def read_unused_times(tables: list[SampleTable], unused: Collection[str]) -> tuple[str, periods.Times] | None:
    """Read a column that plainly has the times, if there is one and it can be read. `unused` are the score table's."""
    for index, sample_table in enumerate(tables):
        columns = [c for c in sample_table.table.schema if c not in sample_table.roles.values()] if index else unused
        for column in plain_time_columns(sample_table.table, columns):
            with suppress(DataError):
                if found := first_complete_column([(sample_table, column)], tables[-1]):
                    return column, read_times(found[0].cells(column), found[0].place).order
    return None


def _refuse_few_periods(times: _Times, folds: int, grouped: bool) -> None:
    """Refuse times that cannot be cut into so many folds."""
    if (found := int(np.count_nonzero(np.bincount(times.period)))) >= folds:
        return
    if found == periods.PERIODS:
        raise DataError(f"{times.place}: time is cut into {found} periods, too few for {folds} folds. Lower `folds`.")
    together = "Equal times stay together" + (", and a group lies at the time of its first row" if grouped else "")
    fewer = f", set `folds: {found}`" if found > 1 else ""
    raise DataError(
        f"{times.place}: there are too few distinct times for {folds} folds. {together}, which leaves "
        f"{counted(found, 'period')}. Give finer times or a longer stretch of rows{fewer}, or remove `time`."
    )


def _read_folds(
    tables: list[SampleTable],
    settings: SampleSettings,
    groups: _Groups | None,
    times: _Times | None,
    keys: Callable[[], Hashes],
) -> tuple[Coded, bool]:
    """Return each sample's fold, and whether the folds were given.

    Otherwise they are runs of periods, or without times are hashed from the samples' `keys`.
    """
    if settings.folds == 1:  # an audit chooses no threshold, and so holds nothing out
        return Coded(np.zeros(tables[-1].size, np.uint8), ["0"]), True
    given, name = _given_folds(tables, settings), tables[0].table.name
    if times is not None:
        _refuse_few_periods(times, 2 if given else settings.fold_count, groups is not None)
        if given is None:
            fold = periods.folds_of(times.period, settings.fold_count)
            return Coded(fold, [str(number) for number in range(settings.fold_count)]), False
    if given is None and any("count" in sample_table.roles for sample_table in tables):
        raise DataError(f"{name}: rows with a `count` cannot be dealt into folds. Add a `fold` column.")
    folds = given or encode(pl.Series(hashing.fold_of(keys(), settings.fold_count)), lambda _: None)
    if len(folds.values) < 2:
        problem = (
            f"{name}: every row is in a single fold, {quoted(folds.values[0])}, "
            "and holding one out needs at least two folds."
        )
        if settings.folds == "files" or given is None:
            raise DataError(f"{problem} {'Give at least two files.' if given else 'Give more rows, or more groups.'}")
        remedy = "Give scores from every fold, or let the gate make folds: `columns: {fold: none}`."
        raise DataError(f"{problem} {remedy}")
    folds = _in_natural_order(folds)
    if given and groups is not None:
        _refuse_straddling(groups, folds)
    return folds, given is not None


def _fold_limit(place: str) -> Callable[[int], None]:
    remedy = "Check that these are folds; for related rows, use a `group` column."
    return lambda size: limits.refuse_over(size, MAX_FOLDS, place, "folds", remedy)


def _given_folds(tables: list[SampleTable], settings: SampleSettings) -> Coded | None:
    """Return the folds that the files or a `fold` column give, if any."""
    if settings.folds == "files":
        sample_table = tables[0]
        if sample_table.size < tables[-1].size:
            raise tables[-1].by_sample.error(
                sample_table.size,
                "this sample is in no score file, so its fold is unknown. Give the truth a `fold` column.",
            )
        sample_table.check_agree(pl.Series(sample_table.table.files().codes), "file")
        files = sample_table.by_sample.files()
        _fold_limit(sample_table.table.name)(len(files.values))
        return files
    if (found := find_role_column("fold", tables)) is None:
        return None
    table, column = found
    folds = table.coded(column, _fold_limit(f"{table.name}, column {quoted(column)}"))
    # Among numbers, a word such as NA is a blank. Among names, it may be a fold.
    are_numbers = all(value.isdecimal() or is_missing(value) for value in folds.values)
    for value in folds.values:
        if not value or (are_numbers and is_missing(value)):
            raise table.error(folds.first(value), f"the fold in {quoted(column)} is blank. Give every row its fold.")
    if len(folds.values) == table.height:  # each sample is its own fold, and so the folds' names may be ids
        return _in_natural_order(folds).renamed(map(str, range(1, table.height + 1)))
    return folds


def _in_natural_order(coded: Coded) -> Coded:
    """Recode a column so that its values are in natural order, with 2 before 10."""
    values = sorted(coded.values, key=natural_key)
    if values == coded.values:
        return coded
    rank = {value: index for index, value in enumerate(values)}
    new_codes = compact_codes(np.array([rank[value] for value in coded.values]), len(values))
    return Coded(new_codes.take(coded.codes), values)


def _refuse_straddling(groups: _Groups, folds: Coded) -> None:
    """Refuse a group whose samples lie in different folds."""
    table, first = groups.table, groups.first[groups.codes]
    if (straddles := folds.codes != folds.codes[first]).any():
        row = int(straddles.argmax())
        here, there = (quoted(folds.values[folds.codes[index]]) for index in (row, first[row]))
        raise table.error(
            row,
            f"this row's group straddles folds: it is in {here} here and in {there} at "
            f"{table.place(int(first[row]))}, so held-out rows would not be new. Make the folds by group, "
            "or let the gate make them: `columns: {fold: none}`.",
        )

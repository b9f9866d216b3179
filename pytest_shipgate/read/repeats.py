"""Signs that a file has each sample several times, with other scores each time. Repeats are no fresh evidence."""

from __future__ import annotations

import filecmp
import math
from pathlib import Path

import numpy as np
import polars as pl

from pytest_shipgate.dataset import ALL_RATES, Dataset, Doubt
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.columns import ENOUGH_ROWS, has_fractions, named_like, plain_columns
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.join import number_keys, surely_unique
from pytest_shipgate.read.roles import SampleTable
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.text import listed, quoted

_LEAST_BYTES = 2000  # smaller files may be alike by chance
_MOST_READ = 6  # columns that are read whole, for each sign
_MOST_RUNS = 1000
_MOST_PAIRS = 2000  # of rows whose scores are compared
_CLEAR_Z = 5


def find_repeats(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Return the clearest sign that samples are repeated. With a `group` or a `count`, repeats are in order."""
    if doubt := _copied_file(sample_table, flatters=not data.roles.keys() & {"group", "count"}):
        return doubt
    if data.roles.keys() & {"group", "count"} or sample_table.owner is not None:
        return None
    table = sample_table.table
    labels = label_sets(data, table.height)
    if not np.ptp(labels):
        return None
    runs = _repeated_runs(data, sample_table, unused, labels)
    if runs and runs.flatters:
        return runs
    return _repeated_samples(data, table, unused, labels) or _stacked_blocks(data, labels) or runs


def label_sets(data: Dataset, size: int) -> Ints:
    """Return a number for each of the first samples that stands for its set of labels."""
    if (codes := data.truth.single_labels) is not None:
        return codes[:size]
    owner, codes = data.truth.classes_of(np.arange(size))
    hashes = pl.Series(data.truth.names, dtype=pl.String).hash().to_numpy() % 2**32
    return np.bincount(owner, hashes[codes], size).astype(np.int64)


def _copied_file(sample_table: SampleTable, flatters: bool) -> Doubt | None:
    """Doubt two score files without ids that are the same byte for byte."""
    if len(sample_table.table.parts) == 1 or sample_table.id_columns:
        return None
    filled = {Path(part.name).name for part in sample_table.table.parts}
    seen: dict[tuple[int, int], Path] = {}
    for path in sample_table.table.inputs:
        with open(path, "rb") as stream:
            start = stream.read(2**16)
        first = seen.setdefault((path.stat().st_size, hash(start)), path)
        if first != path and path.name in filled and len(start) >= _LEAST_BYTES and filecmp.cmp(first, path, False):
            return Doubt(
                f"{quoted(first.name)} and {quoted(path.name)} are the same byte for byte, so their rows count twice "
                "as evidence. Remove the copy, or narrow `scores`.",
                flatters=ALL_RATES if flatters else (),
            )
    return None


def _repeated_runs(data: Dataset, sample_table: SampleTable, unused: list[str], labels: Ints) -> Doubt | None:
    """Doubt a column such as `repeat` or `model`, each of whose values seems to score the same samples."""
    table = sample_table.table
    columns = [column for column in plain_columns(table, unused) if named_like("run", column)][:_MOST_READ]
    if (fold := sample_table.roles.get("fold")) and named_like("repeat", data.samples.fold_names[0]):
        columns.append(fold)
    for column in columns:
        try:
            if table.sample(column).n_unique() > _MOST_RUNS // 2:
                continue
            runs = table.coded(column, lambda _: None)
        except DataError:  # nobody asked for this column, so it may be anything
            continue
        count = len(runs.values)
        if not 1 < count <= min(_MOST_RUNS, table.height // ENOUGH_ROWS) or np.ptp(np.bincount(runs.codes)):
            continue
        rows = runs.codes.argsort(kind="stable").reshape(-1, table.height // len(np.unique(runs.codes)))
        mixes = np.sort(labels[rows])
        if len(rows) < 2 or (mixes != mixes[0]).any():
            continue
        if column != fold and _follows_the_folds(data, rows):
            continue
        certain = column == fold or _are_the_same_samples(data, rows, labels)
        if certain or named_like("repeat", column):
            where = f"`where: {{{quoted(column)}: VALUE}}`, among {listed(runs.values, 5)}"
            where = "`where`" if column == fold else where  # one fold is not one repeat
            return Doubt(
                f"Each {quoted(column)} has the same rows of every label, so the samples seem to be scored "
                f"{len(rows)} times, and count as often as evidence. Pick one with {where}, or name the "
                "samples' column as the `group`.",
                flatters=ALL_RATES if certain or "seed" not in column.lower() else (),
            )
    return None


def _follows_the_folds(data: Dataset, rows: Ints) -> bool:
    """Whether each run is one given fold, as when a column names the model that was trained for that fold."""
    folds = data.samples.population.fold[rows]
    return data.samples.folds_given and bool((folds == folds[:, :1]).all()) and len(set(folds[:, 0])) == len(rows)


def _are_the_same_samples(data: Dataset, rows: Ints, labels: Ints) -> bool:
    """Whether runs with equally many rows of each label have the same samples. `rows` has a line for each run.

    A data set that was balanced by design has such runs too, and so that needs a further sign.
    """
    first = labels[rows[0]]
    if np.ptp(np.unique(first, return_counts=True)[1]):
        return True
    if (labels[rows] != first).any():
        return False
    return _is_irregular(first) or _scores_agree(data, rows[0], rows[1], labels)


def _repeated_samples(data: Dataset, table: Table, unused: list[str], labels: Ints) -> Doubt | None:
    """Doubt a column such as `row_ids` whose values repeat, and keep their label when they do."""
    named = (c for c in plain_columns(table, unused) if named_like("sample", c) and not named_like("category", c))
    indexes = (c for c in table.schema if is_unnamed(c) and not table.schema[c].is_nested())
    for column in [*named, *indexes][:_MOST_READ]:
        try:
            if has_fractions(table, column) or surely_unique(cells := table.cells(column)) or cells.null_count():
                continue
        except DataError:  # nobody asked for this column, so it may be anything
            continue
        sample, first = number_keys(cells)
        if (labels != labels[first[sample]]).any() or not _repeat_enough(sample, first, labels):
            continue
        # A row number that starts again in each fold also keeps its label, if the folds are sorted alike.
        later = np.flatnonzero(first[sample] != np.arange(len(sample)))
        later = later[np.unique(sample[later], return_index=True)[1]]
        if not (_is_irregular(labels[first]) or _scores_agree(data, first[sample[later]], later, labels)):
            continue
        unnamed = is_unnamed(column)
        whose = "The unnamed index" if unnamed else quoted(column)
        remedy = "Give it a heading, and name it" if unnamed else "Name it"
        return Doubt(
            f"{whose} has {len(first):,} values in {len(sample):,} rows, and each keeps its label, as at "
            f"{table.place(int(first[sample[later[0]]]))} and {table.place(int(later[0]))}. So samples seem to be "
            f"scored several times, and count as often as evidence. {remedy} with "
            f"`columns: {{group: {'NAME' if unnamed else quoted(column)}}}`, or keep one row for each sample.",
            flatters=ALL_RATES,
        )
    return None


def _repeat_enough(sample: Ints, first: Ints, labels: Ints) -> bool:
    """Whether a fifth of some label's rows are repeats, among too many samples to be the labels under other names."""
    names, samples = np.unique(labels[first], return_counts=True)
    rows = np.bincount(names.searchsorted(labels))
    several = samples >= ENOUGH_ROWS // 4
    return len(first) >= ENOUGH_ROWS and several.sum() > 1 and bool((5 * samples <= 4 * rows)[several].any())


def _stacked_blocks(data: Dataset, labels: Ints) -> Doubt | None:
    """Doubt a file whose labels start again from the top, with scores that are alike each time."""
    period = _period(labels)
    if period == len(labels) or period <= max(ENOUGH_ROWS, 2 * len(data.truth.names)):
        return None
    first = np.arange(min(period, _MOST_PAIRS))
    if not _scores_agree(data, first, first + period, labels):
        return None
    return Doubt(
        f"The labels start again every {period:,} rows, with like scores, so the samples seem to be scored "
        f"{len(labels) // period:,} times, and count as often as evidence. Keep one model or repeat, with `where`, or "
        "name each row's sample with `columns: {group: NAME}` (in Python, `groups`).",
        flatters=ALL_RATES,
    )


def _period(labels: Ints) -> int:
    """Return the length of the shortest block of which the labels are a whole number of copies.

    >>> _period(np.array([1, 0, 0, 1, 0, 0])), _period(np.array([1, 0, 1]))
    (3, 3)
    """
    size = len(labels)
    small = np.flatnonzero(size % np.arange(1, math.isqrt(size) + 1) == 0) + 1
    for length in np.union1d(small, size // small).tolist():
        start = min(64, size - length)  # which rules out most lengths
        if np.array_equal(labels[:start], labels[length : length + start]) and np.array_equal(
            labels[length:], labels[: size - length]
        ):
            return int(length)
    return size


def _is_irregular(labels: Ints) -> bool:
    """Whether labels are neither sorted nor dealt in turn, so that other samples would hardly have that order."""
    kinds = len(np.unique(labels))
    in_turn = np.array_equal(labels[kinds:], labels[:-kinds]) or 4 * _period(labels) <= len(labels)
    return not in_turn and int(np.count_nonzero(labels[1:] != labels[:-1])) >= kinds + ENOUGH_ROWS // 4


def _scores_agree(data: Dataset, one: Ints, other: Ints, labels: Ints) -> bool:
    """Whether pairs of samples have like top scores, beyond what their label explains."""
    one, other = one[:_MOST_PAIRS], other[:_MOST_PAIRS]
    size = int(max(one.max(), other.max())) + 1
    pairs, top = data.scores.excerpt(size), np.full(size, -np.inf)
    np.maximum.at(top, pairs.sample, pairs.score)
    if (top[1:] >= top[:-1]).all() or (top[1:] <= top[:-1]).all():
        return False  # in a file that is sorted by score, any two stretches are alike
    label = np.unique(labels[one], return_inverse=True)[1]
    ours, theirs = _ranks_within_label(top[one], label), _ranks_within_label(top[other], label)
    return bool(ours @ theirs * math.sqrt(len(one)) > _CLEAR_Z * math.sqrt((ours @ ours) * (theirs @ theirs)))


def _ranks_within_label(scores: Floats, label: Ints) -> Floats:
    """Return each score's rank, less the mean rank of its label."""
    rank = np.sort(scores).searchsorted(scores).astype(float)
    centred: Floats = rank - (np.bincount(label, rank) / np.bincount(label))[label]
    return centred

"""Reading rows from production, of which only some, or none, have a label.

The gate learns the classes from the labels, and leaves out rows without one. An audit has the classes from the policy,
and needs every row for the fire rates.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.source import PLACEHOLDER, Source
from pytest_shipgate.dataset import Batch, Coded, Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import Policy
from pytest_shipgate.read.cells import are_flags, as_numbers, flag_of, is_missing
from pytest_shipgate.read.columns import listed_columns, match_pattern, named_as_truth, unclear_column_error
from pytest_shipgate.read.design import LabelledSamples, is_binary, read_counts, refuse_ids_as_classes, select_samples
from pytest_shipgate.read.files import translate_errors
from pytest_shipgate.read.join import align_samples, apply_where
from pytest_shipgate.read.labels import Labels, apply_class_names, flags_as_classes, read_labels
from pytest_shipgate.read.layer import dataset_of, open_layer, sample_settings, stated_class_names
from pytest_shipgate.read.roles import SampleSettings, SampleTable, find_column, find_role_column, find_roles
from pytest_shipgate.read.tables import Table, explain_header_doubts
from pytest_shipgate.stats.arrays import Floats, Ints
from pytest_shipgate.stats.periods import PERIODS
from pytest_shipgate.text import counted, listed, quoted

_DESIGN_ROLES = ("group", "weight", "time")  # rows that nobody labelled may leave these blank
_OPTIONAL_ROLES = ("label", "correct", "id", "count", *_DESIGN_ROLES)
_FEWEST_PERIODS = PERIODS // 2  # fewer could settle nothing, however many rows they held


class Production(NamedTuple):
    """A layer's rows in production. Their classes are spelt as the policy spells them."""

    every: Dataset  # all rows; only its scores mean anything
    weights: Floats | None  # of all rows, if all have one
    labelled: Dataset | None
    position: Ints  # of each labelled sample among all
    notes: list[str]


def read_production(source: Source, policy: Policy, layer: str, inherited: Sequence[str] = ()) -> Production:
    """Read the rows on which a layer of a policy is audited.

    `inherited` are the roles, and `where`, that come from the config. The files need not have their columns.
    `blank_labels` must be set. A blank score never fires.
    """
    source = replace(source, columns={**source.columns, "fold": "none"}, folds=1)
    scores, truth = open_layer(source)
    opened = [scores] if truth is None else [scores, truth]
    with explain_header_doubts(scores, truth), translate_errors(scores.name):
        source, notes = _without_absent_columns(source, opened, inherited)
        return _Reader(source, opened, policy, layer, notes).read()


def _without_absent_columns(source: Source, tables: list[Table], inherited: Sequence[str]) -> tuple[Source, list[str]]:
    """Leave out the config's columns that production does not log, with a note that says so."""

    def is_there(name: str | tuple[str, ...]) -> bool:
        if not isinstance(name, str):
            return all(map(is_there, name))
        if PLACEHOLDER in name:
            return any(match_pattern(name, table.schema) for table in tables)
        return name.lower() == "none" or any(find_column(name, table) for table in tables)

    optional = {role: name for role, name in source.columns.items() if role in inherited and role in _OPTIONAL_ROLES}
    absent = {role: name for role, name in optional.items() if not is_there(name)}
    where = {name: value for name, value in source.where.items() if "where" not in inherited or is_there(name)}
    columns = {role: name for role, name in source.columns.items() if role not in absent}
    unweighted = "weight" in absent and "sampled_by" in inherited
    source = replace(source, columns=columns, where=where, sampled_by=None if unweighted else source.sampled_by)
    lacking = [f"{quoted(name)} (`{role}`)" for role, name in absent.items() if role in (*_DESIGN_ROLES, "count")]
    if not lacking:
        return source, []
    return source, [f"These rows lack the config's {', '.join(lacking)}, so they are counted without that."]


class _Reader:
    """Reads all rows, and then the labelled ones, with the same classes."""

    def __init__(self, source: Source, opened: list[Table], policy: Policy, layer: str, notes: list[str]) -> None:
        self._source, self._policy, self._layer, self._notes = source, policy, layer, notes
        self._classes, self._names = policy.classes(layer), stated_class_names(source)
        self._left_out: Counter[str] = Counter()
        settings = sample_settings(source)
        tables = find_roles(opened, settings, needs_label=len(opened) == 2)
        self._has_labels = bool(tables[-1].roles.keys() & {"label", "correct"})
        self._tables = apply_where(tables, settings, self._left_out)

    def read(self) -> Production:
        every, tables, labels = self._read_all(self._tables)
        blanks = every.scores.blanks() if every.scores.blanks else None
        if blanks and (unscored := int(blanks.unscored.sum())):
            skips = self._source.blank_scores == "skip"
            if unscored == len(blanks.unscored):
                raise DataError(f"{tables[0].table.name}: no row has a score. Check `columns`.")
            self._notes.append(f"{counted(unscored, 'row')} without a score {'left out' if skips else 'never fired'}.")
            if skips:
                every, tables, labels = self._read_all([table.keep(~blanks.unscored) for table in tables])

        is_labelled, weights = ~labels.unknown, _weights_of(tables)
        if weights is not None:
            stands_for_all = bool((weights[~is_labelled] > 0).all() and weights.any())
            is_labelled &= weights != 0
            weights = weights if stands_for_all else None
        if (counts := every.samples.population.counts) is not None:
            is_labelled &= counts > 0
        labelled = self._read_labelled([table.keep(is_labelled) for table in tables]) if is_labelled.any() else None
        return Production(every, weights, labelled, np.flatnonzero(is_labelled), self._notes)

    def _read_all(self, tables: list[SampleTable]) -> tuple[Dataset, list[SampleTable], Labels]:
        """Read the scores of every row, with the aligned tables and the labels as they are written."""
        settings = sample_settings(self._source)
        # As `negative` does, this keeps the rows that a truth file lacks, with a blank label.
        tables = align_samples(tables, settings._replace(blank_labels="negative"), self._left_out)
        labels = self._read_labels(tables, settings)
        source, named = self._with_policy_classes(tables, _known(labels))
        self._as_read = source, named.coded.values
        plain = [replace(table, roles=_hiding(table.roles, _DESIGN_ROLES)) for table in tables]
        plain[-1].roles.setdefault("label", "")
        source = replace(source, sampled_by=None, blank_scores="unscored")
        samples = LabelledSamples(plain, named, read_counts(tables), None)
        data = dataset_of(samples, source, self._names, Counter(), self._classes, labels_are_names=True, doubting=False)
        return self._as_served(data), tables, labels

    def _read_labelled(self, tables: list[SampleTable]) -> Dataset:
        """Read the rows that have a label, as the gate would."""
        source, values = self._as_read
        source = replace(source, blank_labels="negative" if source.blank_labels == "negative" else "skip")
        if source.blank_scores == "error":
            source = replace(source, blank_scores="unscored")
        if find_role_column("weight", tables) is None and source.sampled_by == "score":
            source = replace(source, sampled_by=None)  # the audit then gives precision alone
        samples = select_samples(tables, sample_settings(source), self._left_out, again=True)
        samples = samples._replace(labels=_with_values(self._respelt(samples.labels), values))
        data = dataset_of(samples, source, self._names, self._left_out, self._classes, labels_are_names=True)
        time = data.samples.population.time
        if time is not None and len(np.unique(time.period)) < _FEWEST_PERIODS:
            self._notes.append("The labelled rows have few distinct times, so they are not grouped into periods.")
            data.samples = data.samples._replace(population=data.samples.population.untimed)
        return self._as_served(data)

    def _read_labels(self, tables: list[SampleTable], settings: SampleSettings) -> Labels:
        """Read the labels of all rows. Without a column of them, none is known."""
        table = tables[-1].by_sample
        if not self._has_labels:
            if likely := [column for column in table.schema if named_as_truth(column)]:
                problem = f"no column is named as the label, but {listed(likely)} may hold it."
                raise unclear_column_error(table.name, problem, "label", likely, ", or remove it")
            self._notes.append(f"No column holds labels, among {listed_columns(table)}. --label or --truth gives them.")
            blank = np.ones(table.height, bool)
            return Labels(Coded(np.zeros(table.height, np.intp), [""]), None, blank, blank, table.place)
        refuse_ids_as_classes(tables)
        labels = read_labels(tables[-1], settings, is_binary(tables, settings), settled=False)
        if settings.blank_labels == "skip" and labels.sample is None:
            # A word such as NA is a blank here, since the policy would know a class of that name.
            classes = {"none", *(name.lower() for name in (*self._classes, *settings.positives))}
            blank = labels.coded.where(lambda value: is_missing(value) and value.lower() not in classes)
            return labels._replace(unknown=labels.unknown | blank)
        if settings.blank_labels == "error" and labels.blank.any() and not labels.unknown.all():
            raise DataError(
                f"{labels.place(int(labels.blank.argmax()))}: the label is blank. If nobody labelled such rows, pass "
                "--blank-labels skip. If they belong to no class, pass --blank-labels negative."
            )
        return labels

    def _respelt(self, labels: Labels) -> Labels:
        """Spell the labels as the policy spells its classes. A binary file's yes and no stay as they are."""
        if self._names and labels.coded.values:
            labels = apply_class_names(labels, self._names, self._source.positives)._replace(width=None)
        values = labels.coded.values
        if self._source.positives or (len(self._classes) == 1 and are_flags(values)):
            return labels
        return labels.renamed(map(self._class_of, flags_as_classes(values, self._classes)))

    def _with_policy_classes(self, tables: list[SampleTable], labels: Labels) -> tuple[Source, Labels]:
        """Add the policy's classes to the labels, since the layout is found from those, and some may have no row."""
        source, labels, roles = self._source, self._respelt(labels), tables[0].roles
        values, (name, *others) = labels.coded.values, self._classes
        column = roles.get("score") or roles.get("prediction", "")
        has_one_score = column in tables[0].table.schema and "class" not in roles
        if "correct" in roles:
            return source, _with_values(labels, self._classes)
        if source.positives:
            wanted = list(source.positives)
        elif others or not has_one_score or tables[0].table.schema[column].is_nested():
            wanted = self._classes
        elif name == "positive" and name not in values and not self._names:
            has_yes = any(flag_of(value) for value in values)
            return source, labels if has_yes else _with_values(labels, [_yes_beside(values)])
        elif name == "positive" and self._names:
            return source, _with_values(labels, self._names)
        else:
            source, wanted = replace(source, positive=name), [name]
        is_among_flags = are_flags([*wanted, *values]) and any(flag_of(value) is flag_of(wanted[0]) for value in values)
        if is_among_flags:
            return source, labels if source.positives else _with_values(labels, wanted)
        if not {*wanted, *self._classes} & set(values) and (len(values) > 1 or (values and are_flags(values))):
            raise DataError(
                f"{tables[-1].table.name}: none of the labels ({listed(values, 5)}) is a class of the policy "
                f"({listed(self._classes, 5)}). Name the label that one score column scores with `positive`, or the "
                "classes of numbered labels with `class_names`."
            )
        return source, _with_values(labels, wanted)

    def _class_of(self, name: str) -> str:
        return self._policy.class_names(self._layer, [name])[0]

    def _as_served(self, data: Dataset) -> Dataset:
        """Name each score after the class that the policy's loader takes it for."""
        names = data.scores.names
        if data.scores.layout == "binary" and len(self._classes) == 1:
            served = self._classes
        elif data.sparse:  # each row has its own names
            served = list(map(self._class_of, names))
        else:
            served = self._policy.class_names(self._layer, names)
        today = dict(zip(names, served, strict=True))
        scores = data.scores.renamed(today)
        if data.scores.layout == "binary":
            data = replace(data, truth=data.truth.renamed(today))

        def batches() -> Iterator[Batch]:
            return map(_best_of_each_class, scores.batches())

        return replace(data, scores=scores._replace(names=list(dict.fromkeys(served)), batches=batches))


def _hiding(roles: dict[str, str], hidden: Sequence[str]) -> dict[str, str]:
    """Keep some roles from being read, and still keep their columns from being taken for scores."""
    return {f"unread {role}" if role in hidden else role: column for role, column in roles.items()}


def _known(labels: Labels) -> Labels:
    """Drop the values that only stand for an unknown label. Such rows borrow another, which is never counted."""
    codes, values = labels.coded
    unknown = labels.unknown if labels.sample is None else labels.unknown[labels.sample]
    if labels.width or labels.hidden or labels.judged or not unknown.any():
        return labels
    used = np.unique(codes[~unknown])
    borrowed = used.searchsorted(codes) * ~unknown
    return labels._replace(coded=Coded(borrowed, [values[code] for code in used]))


def _with_values(labels: Labels, values: Sequence[str]) -> Labels:
    """Add classes that no row need have."""
    every = list(dict.fromkeys([*labels.coded.values, *values]))
    judged = labels.judged and (Coded(labels.judged[0].codes, every), labels.judged[1])
    return labels._replace(coded=Coded(labels.coded.codes, every), judged=judged)


def _yes_beside(values: Sequence[str]) -> str:
    """Return a word for yes that goes with a file's word for no."""
    return next((word for word in ("1", "y", "t") if are_flags([*values, word])), "1")


def _weights_of(tables: list[SampleTable]) -> Floats | None:
    """Read the weights of all rows, if there are any. A blank one is NaN."""
    if (found := find_role_column("weight", tables)) is None:
        return None
    table, column = found
    numbers, blank = as_numbers(table.cells(column), table.place)
    weights = numbers.astype(np.float64)
    weights[blank] = np.nan
    return weights


def _best_of_each_class(batch: Batch) -> Batch:
    """Join the scores of a class that rows spell in several ways. A row that has two keeps the better."""
    if len(set(batch.names)) == len(batch.names):
        return batch
    parts: dict[str, list[tuple[Ints, Floats]]] = {}
    for index, name in enumerate(batch.names):
        score = batch.scores[index]
        sample = np.arange(len(score)) if batch.samples is None else batch.samples[index]
        parts.setdefault(name, []).append((sample, score))
    samples, scores = [], []
    for pairs in parts.values():
        sample, owner = np.unique(np.concatenate([sample for sample, _ in pairs]), return_inverse=True)
        best = np.full(len(sample), -np.inf)
        np.maximum.at(best, owner, np.concatenate([score for _, score in pairs]))
        samples.append(sample)
        scores.append(best)
    return batch._replace(names=list(parts), scores=scores, samples=samples)

"""Reading a layer as a `Dataset`. This module runs the stages in order, and chooses the layout of the scores."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.source import ROLES, Source
from pytest_shipgate.dataset import Batch, Dataset, Scores
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.cells import as_numbers
from pytest_shipgate.read.columns import is_thresholded_score, unclear_column_error
from pytest_shipgate.read.dense import column_scores, matrix_scores, wide_scores
from pytest_shipgate.read.design import (
    LabelledSamples,
    read_samples,
    read_unused_times,
    select_samples,
    show_column,
    skip_samples,
)
from pytest_shipgate.read.doubts import find_doubts
from pytest_shipgate.read.files import translate_errors
from pytest_shipgate.read.folders import read_class_names
from pytest_shipgate.read.hard_labels import hard_label_scores
from pytest_shipgate.read.join import apply_where
from pytest_shipgate.read.labels import Labels, apply_class_names, flags_as_classes, one_against_rest
from pytest_shipgate.read.notes import reading_notes
from pytest_shipgate.read.roles import (
    USUAL_NAMES,
    SampleSettings,
    SampleTable,
    expected_columns,
    find_roles,
    used_columns,
)
from pytest_shipgate.read.scores import LayoutSettings, blank_cells, no_scores_error, read_scores
from pytest_shipgate.read.self_labels import are_positives
from pytest_shipgate.read.sparse import holds_pairs, sparse_scores
from pytest_shipgate.read.tables import Table, explain_header_doubts, open_tables
from pytest_shipgate.text import listed, natural_key, quoted


def read_layer(source: Source, expected: Collection[str] = ()) -> Dataset:
    r"""Read a layer's files as a `Dataset`. `expected` are the classes that the config names.

    >>> import pathlib, tempfile
    >>> from pytest_shipgate.config.parse import parse_config
    >>> with tempfile.TemporaryDirectory() as name:
    ...     folder = pathlib.Path(name)
    ...     _ = (folder / "s.csv").write_text("label,score,fold\n1,0.9,a\n0,0.2,b\n")
    ...     text = b"layers: {spam: {scores: s.csv, precision: 0.9}}"
    ...     data = read_layer(parse_config(text, folder / "shipgate.yaml", "shipgate.yaml").layers["spam"].source)
    >>> data.scores.layout, data.truth.positives("positive").tolist()
    ('binary', [0])
    """
    scores, truth = open_layer(source)
    with explain_header_doubts(scores, truth), translate_errors(scores.name):
        layer = assemble(scores, truth, source, stated_class_names(source), expected)
    named = [source.class_names] if isinstance(source.class_names, str) else []
    layer.inputs = [*scores.inputs, *(truth.inputs if truth else ()), *(source.folder / name for name in named)]
    return layer


def open_layer(source: Source) -> tuple[Table, Table | None]:
    """Open a layer's score table, and its truth table if it has one."""
    columns, are_folds = expected_columns(sample_settings(source)), source.folds == "files"
    bare_column = "label" if "prediction" in source.columns else "score"
    return open_tables(source.scores, source.truth, source, columns, bare_column, are_folds)


def stated_class_names(source: Source) -> Sequence[str] | None:
    """Return the layer's `class_names`, reading their file if the key names one."""
    if isinstance(source.class_names, str):
        return read_class_names(source.class_names, source.folder, source.encoding)
    return source.class_names


def assemble(
    scores: Table,
    truth: Table | None,
    source: Source,
    names: Sequence[str] | None,
    expected: Collection[str] = (),
    labels_are_names: bool = False,
    spare: Sequence[str] = (),
) -> Dataset:
    """Turn a score table, and any truth table, into a `Dataset`. Files and arrays both come through here.

    `names` are the class names. With `labels_are_names`, an integer label is never an index into them.
    `spare` are columns of numbers that came with the scores, and that `names` leaves out.
    """
    opened = [scores] if truth is None else [scores, truth]
    left_out: Counter[str] = Counter()
    for table in opened:
        left_out += table.left_out

    settings = sample_settings(source)
    tables = apply_where(find_roles(opened, settings), settings, left_out)
    labelled = select_samples(tables, settings, left_out)
    return dataset_of(labelled, source, names, left_out, expected, labels_are_names, spare)


def dataset_of(
    labelled: LabelledSamples,
    source: Source,
    names: Sequence[str] | None,
    left_out: Counter[str],
    expected: Collection[str] = (),
    labels_are_names: bool = False,
    spare: Sequence[str] = (),
    doubting: bool = True,
) -> Dataset:
    """Read the scores of labelled samples. Without `doubting`, the labels are not searched for signs of a misread."""
    settings, scores = sample_settings(source), labelled.tables[0].table
    used = used_columns(labelled.tables[0], settings)
    free = [column for column in scores.schema if column not in used]
    layout_settings = _layout_settings(source, names, expected)._replace(spare=spare)

    def read_layout(samples: LabelledSamples) -> _Layout:
        labels = samples.labels
        if names and (labels.width or not labels_are_names):
            labels = apply_class_names(labels, names, layout_settings.positives)
        return _read_layout(samples.tables, free, labels, layout_settings, left_out)

    layout = read_layout(labelled)
    scores.refuse_repeats(set(layout.scores.columns))
    if source.blank_scores == "skip" and layout.scores.blanks:
        if (unscored := layout.scores.blanks().unscored).any():
            labelled = skip_samples(labelled, unscored, settings, left_out)
            layout = read_layout(labelled)
        layout = _hide_blank_scores(layout, left_out)
    tables = labelled.tables
    found, labels = _mark_scored_samples(layout.scores, tables), layout.labels
    classes = list(found.names)
    if found.layout != "binary":
        classes += sorted(set(labels.coded.values) - {"", *classes}, key=natural_key)
    limits.check_classes(len(classes), scores.name)
    score_columns = set(found.columns)
    unused = [column for column in free if column not in score_columns]

    data = Dataset(
        samples=read_samples(labelled, settings),
        truth=labels.truth(),
        scores=found,
        classes=classes,
        roles=_roles_taken(tables, found),
        left_out={reason: count for reason, count in left_out.items() if count > 0},
        unused_columns=[column for column in unused if scores.is_numeric(column)],
        notes=list(layout.notes),
        show=partial(show_column, tables),
        lower_is_better=source.lower_is_better,
        hard_labels="prediction" in source.columns,
        negative_is_stand_in=found.layout == "binary" and source.positive is None and found.names == ["positive"],
    )
    if not doubting:
        return data
    if "time" not in source.columns:
        data.unused_times = partial(read_unused_times, tables, unused)
    data.judged_only = "correct" in source.columns and not _lists_misses(data)
    data.doubts = find_doubts(data, tables, unused, source)
    data.notes = [*(doubt.message for doubt in data.doubts), *reading_notes(data, tables, labels, source), *data.notes]
    return data


def sample_settings(source: Source) -> SampleSettings:
    """Pick the keys that turn rows into labelled samples."""
    keys = {
        key: getattr(source, key) for key in SampleSettings._fields if key not in ("columns", "id_parts", "truth_id")
    }
    columns = {role: name for role, name in source.columns.items() if isinstance(name, str)}
    id_parts = () if "id" in columns else tuple(source.columns.get("id", ()))
    truth_id = (columns.pop("truth_id"),) if "truth_id" in columns else tuple(source.columns.get("truth_id", ()))
    return SampleSettings(columns, id_parts, truth_id, **keys)


def _layout_settings(source: Source, names: Sequence[str] | None, expected: Collection[str]) -> LayoutSettings:
    return LayoutSettings(
        class_names=names,
        expected=expected,
        positives=() if "correct" in source.columns else source.positives,  # there it names the right words
        score_is_named="score" in source.columns,
        label_separator=source.label_separator,
        blanks_allowed=source.blank_scores != "error",
        lower_is_better=source.lower_is_better,
    )


def _mark_scored_samples(scores: Scores, tables: list[SampleTable]) -> Scores:
    """Make each batch say whose its scores are, if the truth has more samples than the score table."""
    if tables[0].size == tables[-1].size:
        return scores
    scored = np.arange(tables[0].size)

    def with_samples(batch: Batch) -> Batch:
        if batch.samples is not None:
            return batch
        return batch._replace(scores=list(batch.scores), samples=[scored] * len(batch.names))

    return scores._replace(batches=lambda: map(with_samples, scores.batches()))


def _roles_taken(tables: list[SampleTable], scores: Scores) -> dict[str, str]:
    """Return the column or pattern that was used for each role, for the report."""
    taken: dict[str, str] = {}
    for sample_table in reversed(tables):
        taken |= sample_table.roles | ({"id": " + ".join(sample_table.id_columns)} if sample_table.id_columns else {})
    taken["prediction" if "prediction" in taken else "score"] = scores.shown
    for role, sample_table in (("score", tables[0]), ("label", tables[-1])):
        if sample_table.table.headerless:
            taken.pop(role, None)
    return {role: taken[role] for role in ROLES if role in taken}


def _lists_misses(data: Dataset) -> bool:
    """Whether judged detections come with the objects that were missed, as correct rows without a score."""
    every = data.scores.excerpt(len(data.samples.population.fold))
    return bool(are_positives(data, every.only(every.score == -np.inf)).any())


class _Layout(NamedTuple):
    """A layer's scores, with its labels and any notes on how they were read."""

    scores: Scores
    labels: Labels  # spelt as the scored classes are
    notes: Sequence[str] = ()


def _hide_blank_scores(layout: _Layout, left_out: Counter[str]) -> _Layout:
    """Hide a sample from each class that has a blank score for it. It still counts for the other classes."""
    scores = layout.scores
    by_class = {name: rows for name, rows in scores.blanks().by_class.items() if len(rows)} if scores.blanks else {}
    if not by_class:
        return layout
    left_out["blank scores, hidden from their class"] = sum(map(len, by_class.values()))
    counted = scores._replace(batches=lambda: (batch._replace(blanks=0) for batch in scores.batches()))
    return layout._replace(scores=counted, labels=layout.labels.hiding(by_class))


def _read_layout(
    tables: list[SampleTable], free: list[str], labels: Labels, settings: LayoutSettings, left_out: Counter[str]
) -> _Layout:
    """Choose the layout from the columns, and read the scores. `free` are the columns that may hold them."""
    sample_table, values = tables[0], labels.coded.values
    table = sample_table.table
    if "prediction" in sample_table.roles:
        return _Layout(*hard_label_scores(tables, free, labels, settings))
    if (found := wide_scores(sample_table, free, values, settings)) is None:
        column = sample_table.roles.get("score") or _only_nested_column(sample_table, free, values)
        sample_table = replace(sample_table, roles=sample_table.roles | {"score": column})
        if "class" in sample_table.roles or holds_pairs(table.schema[column]):
            found = sparse_scores(sample_table, values, settings, left_out)
        elif table.schema[column].is_nested() and not _is_one_score(table, column, settings):
            found = matrix_scores(sample_table, labels, settings)
        else:
            return _read_binary([sample_table, *tables[1:]], labels, settings)
    if settings.positives:
        raise DataError(
            f"{table.name}: `positive` is for a file with one score, and this has scores for "
            f"{listed(found.names, 5)}. Remove the key, or name one column with `columns: {{score: NAME}}`."
        )
    return _Layout(found, labels.renamed(flags_as_classes(values, found.names)))


def _only_nested_column(sample_table: SampleTable, free: list[str], labels: Sequence[str]) -> str:
    """Return the only nested column, as the score column of a table that names none."""
    nested = [column for column in free if sample_table.table.schema[column].is_nested()]
    if len(nested) == 1 and not sample_table.is_long:
        return nested[0]
    raise no_scores_error(sample_table.table, labels)


def _is_one_score(table: Table, column: str, settings: LayoutSettings) -> bool:
    """Whether cells are lists of one score, as in a binary file. With one class name, they are a matrix instead."""
    return len(settings.class_names or ()) != 1 and table.wraps_one_number(column)


def _read_binary(tables: list[SampleTable], labels: Labels, settings: LayoutSettings) -> _Layout:
    """Read a file with one score per row, for one class against the rest."""
    table, column = tables[0].table, tables[0].roles["score"]
    if not table.is_numeric(column):
        cells = table.cells(column)  # the likelier fault, so it is reported first
        read_scores(cells, table.place, settings)
        if blank_cells(cells, table.place).all():
            as_numbers(cells, table.place)  # a column of words alone holds no scores
    if len(tables) == 2:
        _refuse_predicted_labels(tables[0], tables[1], settings)
    renamed, name = one_against_rest(labels, tables[-1].roles["label"], settings.positives, settings.class_names)
    return _Layout(column_scores(table, {column: name}, settings, "binary", column), labels.renamed(renamed))


def _refuse_predicted_labels(scores: SampleTable, truth: SampleTable, settings: LayoutSettings) -> None:
    """Refuse a score file whose own `label` differs from the truth's.

    In a top-1 file that column is the prediction, and the score is that class's, not the positive class's.
    """
    table, label, score = scores.table, truth.roles["label"], scores.roles["score"]
    column = next((name for name in table.schema if name.lower() in USUAL_NAMES["label"] and name != score), None)
    if column is None or label not in truth.table.schema or table.schema[column].is_nested():
        return
    differs = table.texts(column) != truth.table.texts(label).head(table.height)
    # A prediction that is only the score, cut in two, shows that the score is one class's throughout.
    if differs.any() and not is_thresholded_score(
        table.coded(column), read_scores(table.cells(score), table.place, settings)[0]
    ):
        problem = f"{quoted(column)} differs from the label in {truth.table.name}, so it may be the predicted class."
        raise unclear_column_error(table.place(differs.arg_true()[0]), problem, "class", [column], ", or remove it")

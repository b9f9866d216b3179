"""From a layer's tables to the one form. Each stage is handed its own settings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

import numpy as np

from pytest_shipgate.config.source import ROLES, Source
from pytest_shipgate.dataset import Batch, Dataset, Scores
from pytest_shipgate.read import limits
from pytest_shipgate.read.doubts.order import find_doubts
from pytest_shipgate.read.doubts.too_good import are_true
from pytest_shipgate.read.formats.class_names import read_class_names
from pytest_shipgate.read.formats.loaded import reading
from pytest_shipgate.read.layouts.choose import find_layout
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.notes import reading_notes
from pytest_shipgate.read.samples.attributes import read_samples, show
from pytest_shipgate.read.samples.labelled import labelled_samples
from pytest_shipgate.read.samples.naming import named_labels
from pytest_shipgate.read.samples.roles import expected_columns, find_roles, used_columns
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.samples.where import select_rows
from pytest_shipgate.read.table.opening import doubts_first, open_tables
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import natural_key


def read_layer(source: Source, expected: Collection[str] = ()) -> Dataset:
    """`expected` are the classes that the config names."""
    columns, are_folds = expected_columns(_sample_settings(source)), source.folds == "files"
    bare_column = "label" if "prediction" in source.columns else "score"
    scores, truth = open_tables(source.scores, source.truth, source, columns, bare_column, are_folds)
    with doubts_first(scores, truth), reading(scores.name):
        layer = assemble(scores, truth, source, class_names(source), expected)
    named = [source.class_names] if isinstance(source.class_names, str) else []
    layer.inputs = [*scores.inputs, *(truth.inputs if truth else ()), *(source.folder / name for name in named)]
    return layer


def class_names(source: Source) -> Sequence[str] | None:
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
    """With `labels_are_names`, an integer label is never an index into `names`."""
    tables = [scores] if truth is None else [scores, truth]
    left_out = sum((table.left_out for table in tables), Counter[str]())
    settings = _sample_settings(source)
    labelled = labelled_samples(select_rows(find_roles(tables, settings), settings, left_out), settings, left_out)
    sides, labels = labelled.sides, labelled.labels
    if names and (labels.width or not labels_are_names):
        labels = named_labels(labels, names, source.positive)
    used = used_columns(sides[0], settings)
    free = [column for column in scores.schema if column not in used]
    layout = find_layout(sides, free, labels, _layout_settings(source, names, expected)._replace(spare=spare), left_out)
    found, labels = _over_scored_samples(layout.scores, sides), layout.labels
    classes = list(found.names)
    if found.layout != "binary":
        classes += sorted(set(labels.coded.values) - {"", *classes}, key=natural_key)
    limits.check_classes(len(classes), scores.name)
    read = set(found.columns)
    data = Dataset(
        samples=read_samples(labelled, settings),
        truth=labels.truth(),
        scores=found,
        classes=classes,
        roles=_roles_taken(sides, found),
        left_out=dict(+left_out),
        unused_columns=[column for column in free if column not in read and scores.is_numeric(column)],
        notes=list(layout.notes),
        show=partial(show, sides),
        lower_is_better=source.lower_is_better,
        hard_labels="prediction" in source.columns,
        negative_is_stand_in=found.layout == "binary" and source.positive is None and found.names == ["positive"],
    )
    data.judged_only = "correct" in source.columns and not _lists_misses(data)
    data.doubts = find_doubts(data, sides, [column for column in free if column not in read], source)
    data.notes = [*(doubt.message for doubt in data.doubts), *reading_notes(data, sides, labels, source), *data.notes]
    return data


def _sample_settings(source: Source) -> SampleSettings:
    keys = {key: getattr(source, key) for key in SampleSettings._fields if key not in ("columns", "id_parts")}
    columns = {role: name for role, name in source.columns.items() if isinstance(name, str)}
    return SampleSettings(columns, () if "id" in columns else tuple(source.columns.get("id", ())), **keys)


def _layout_settings(source: Source, names: Sequence[str] | None, expected: Collection[str]) -> LayoutSettings:
    return LayoutSettings(
        class_names=names,
        expected=expected,
        positive=source.positive,
        score_is_named="score" in source.columns,
        label_separator=source.label_separator,
        blanks_allowed=source.blank_scores == "unscored",
        lower_is_better=source.lower_is_better,
    )


def _over_scored_samples(scores: Scores, sides: list[SampleTable]) -> Scores:
    """Where the truth has more samples than the score table, each batch must say whose its scores are."""
    if sides[0].size == sides[-1].size:
        return scores
    scored = np.arange(sides[0].size)

    def with_samples(batch: Batch) -> Batch:
        if batch.samples is not None:
            return batch
        return batch._replace(scores=list(batch.scores), samples=[scored] * len(batch.names))

    return scores._replace(batches=lambda: map(with_samples, scores.batches()))


def _roles_taken(sides: list[SampleTable], scores: Scores) -> dict[str, str]:
    taken: dict[str, str] = {}
    for side in reversed(sides):
        taken |= side.roles | ({"id": " + ".join(side.id_columns)} if side.id_columns else {})
    taken["prediction" if "prediction" in taken else "score"] = scores.shown
    for role, side in (("score", sides[0]), ("label", sides[-1])):
        if side.table.headerless:
            taken.pop(role, None)
    return {role: taken[role] for role in ROLES if role in taken}


def _lists_misses(data: Dataset) -> bool:
    """Whether judged detections come with the objects that were missed, as right rows without a score."""
    every = data.scores.excerpt(len(data.samples.population.fold))
    return bool(are_true(data, every.only(every.score == -np.inf)).any())

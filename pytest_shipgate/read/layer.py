"""From a layer's tables to the one form. Each stage is handed its own settings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from pytest_shipgate.config.model import ROLES, Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.class_names import read_class_names
from pytest_shipgate.read.formats.discovery import find_files
from pytest_shipgate.read.formats.loaded import reading
from pytest_shipgate.read.layouts.choose import find_scores
from pytest_shipgate.read.layouts.settings import LayoutSettings
from pytest_shipgate.read.notes import reading_notes
from pytest_shipgate.read.samples.align import SampleTable, select_rows
from pytest_shipgate.read.samples.attributes import read_samples
from pytest_shipgate.read.samples.labelled import labelled_samples
from pytest_shipgate.read.samples.naming import name_indexes
from pytest_shipgate.read.samples.roles import expected_columns, find_roles, used_columns
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.opening import open_table
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.text import natural_key


def read_layer(source: Source, expected: Collection[str] = ()) -> Dataset:
    """`expected` are the classes that the config names."""
    score_files, truth_files = find_files(source.scores, source.folder), find_files(source.truth, source.folder)
    columns, are_folds = expected_columns(_sample_settings(source)), source.folds == "files"
    scores = open_table(score_files, source, columns, "score", are_folds)
    truth = open_table(truth_files, source, columns, "label", are_folds) if truth_files else None
    with reading(scores.name):
        layer = assemble(scores, truth, source, class_names(source), expected)
    named = [source.class_names] if isinstance(source.class_names, str) else []
    layer.inputs = [source.folder / name for name in (*score_files, *truth_files, *named)]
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
) -> Dataset:
    """With `labels_are_names`, an integer label is never an index into `names`."""
    tables = [scores] if truth is None else [scores, truth]
    left_out = sum((table.left_out for table in tables), Counter[str]())
    settings = _sample_settings(source)
    sides = [SampleTable(*pair) for pair in zip(tables, find_roles(scores, truth, settings), strict=False)]
    sides, labels, count = labelled_samples(select_rows(sides, settings, left_out), settings, left_out)
    if names and (labels.width or not labels_are_names):
        labels = labels._replace(coded=labels.coded.renamed(name_indexes(labels.coded.values, names, labels.place_of)))
    used = used_columns(sides[0].roles, scores, settings)
    free = [column for column in scores.schema if column not in used]
    layout = LayoutSettings(
        names, expected, source.positive, "score" in source.columns, source.blank_scores == "unscored"
    )
    found, labels = find_scores(sides, free, labels, layout, left_out)
    classes = list(found.names)
    if found.layout != "binary":
        classes += sorted(set(labels.coded.values) - {"", *classes}, key=natural_key)
    limits.check_classes(len(classes), scores.name)
    taken = {role: column for side in reversed(sides) for role, column in side.roles.items()} | {"score": found.shown}
    for role, side in (("score", sides[0]), ("label", sides[-1])):
        if side.table.headerless:
            taken.pop(role, None)
    used |= set(found.columns)
    return Dataset(
        samples=read_samples(sides, settings, count),
        truth=labels.truth(),
        scores=found,
        classes=classes,
        roles={role: taken[role] for role in ROLES if role in taken},
        left_out=dict(+left_out),
        unused_columns=[column for column in scores.schema if column not in used and scores.is_numeric(column)],
        notes=reading_notes(sides, labels, found, source),
    )


def _sample_settings(source: Source) -> SampleSettings:
    return SampleSettings(**{key: getattr(source, key) for key in SampleSettings._fields})

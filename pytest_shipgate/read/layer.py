"""From a layer's tables to the one form. The layout follows from the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from pytest_shipgate.config.model import ROLES, Source
from pytest_shipgate.dataset import Dataset, Scores
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.discovery import find_files, open_table, read_class_names
from pytest_shipgate.read.layouts import dense
from pytest_shipgate.read.layouts.sparse import holds_pairs, sparse_scores
from pytest_shipgate.read.layouts.wide import wide_scores
from pytest_shipgate.read.samples.align import SampleTable, align, refuse_predicted_labels, select_rows
from pytest_shipgate.read.samples.attributes import read_counts, read_samples
from pytest_shipgate.read.samples.labels import Labels, read_labels
from pytest_shipgate.read.samples.naming import name_indexes, one_against_rest
from pytest_shipgate.read.samples.roles import UnclearColumnError, find_roles, used_columns
from pytest_shipgate.read.table.cells import as_numbers, is_missing
from pytest_shipgate.read.table.table import Table, reading
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import counted, did_you_mean, listed, natural_key, quoted


def read_layer(source: Source, expected: Collection[str] = ()) -> Dataset:
    """`expected` are the classes that the config names."""
    score_files, truth_files = find_files(source.scores, source.folder), find_files(source.truth, source.folder)
    scores = open_table(score_files, source, "score")
    truth = open_table(truth_files, source, "label") if truth_files else None
    with reading(scores.name):
        layer = assemble(scores, truth, source, class_names(source), expected)
    named = [source.class_names] if isinstance(source.class_names, str) else []
    layer.inputs = [source.folder / name for name in (*score_files, *truth_files, *named)]
    return layer


def class_names(source: Source) -> Sequence[str] | None:
    return read_class_names(source.class_names, source) if isinstance(source.class_names, str) else source.class_names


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
    sides = [SampleTable(*pair) for pair in zip(tables, find_roles(scores, truth, source), strict=False)]
    sides, labels, count = _labelled_samples(select_rows(sides, source, left_out), source, left_out)
    if names and (labels.width or not labels_are_names):
        labels = labels._replace(coded=labels.coded.renamed(name_indexes(labels.coded.values, names, labels.place_of)))
    found, labels = _scores(sides, labels, names, expected, source, left_out)
    classes = list(found.names)
    if found.layout != "binary":
        classes += sorted(set(labels.coded.values) - {"", *classes}, key=natural_key)
    limits.check_classes(len(classes), scores.name)
    taken = {role: column for side in reversed(sides) for role, column in side.roles.items()} | {"score": found.shown}
    for role, side in (("score", sides[0]), ("label", sides[-1])):
        if side.table.headerless:
            taken.pop(role, None)
    used = used_columns(sides[0].roles, scores, source) | set(found.columns)
    return Dataset(
        samples=read_samples(sides, source, count),
        truth=labels.truth(),
        scores=found,
        classes=classes,
        roles={role: taken[role] for role in ROLES if role in taken},
        left_out=dict(+left_out),
        unused_columns=[column for column in scores.schema if column not in used and scores.is_numeric(column)],
        notes=_notes(sides, labels, found, source),
    )


def _labelled_samples(
    sides: list[SampleTable], source: Source, left_out: Counter[str]
) -> tuple[list[SampleTable], Labels, Ints | None]:
    """The aligned tables, without the samples that are skipped."""
    table, roles = sides[0].table, sides[0].roles
    column = roles.get("score", "")
    binary = column in table.schema and not table.schema[column].is_nested() and "class" not in roles
    aligned = align(sides, source, long="class" in roles and not table.schema[roles["class"]].is_nested())
    labels, count = read_labels(aligned[-1], source, binary), read_counts(aligned)
    if labels.blank.any() and source.blank_labels != "skip":
        raise DataError(
            f"{labels.place(int(labels.blank.argmax()))}: the label is blank ({counted(labels.blank.sum(), 'such row')}"
            "). Fill it in, or set `blank_labels: skip` to leave such rows out."
        )
    dropped = labels.blank if count is None else labels.blank | (count == 0)
    if not dropped.any():
        return aligned, labels, count
    if dropped.all():
        raise DataError(f"{table.name}: every row has a blank label or a count of 0. Check `columns`.")
    unlabelled = table.height - aligned[0].keep(~labels.blank).height
    kept = [SampleTable(side.keep(~dropped), side.roles) for side in aligned]
    left_out["rows with a blank label"] += unlabelled
    left_out["rows with a count of 0"] += table.height - kept[0].table.height - unlabelled
    return _labelled_samples(kept, source, left_out)


def _scores(
    sides: list[SampleTable],
    labels: Labels,
    names: Sequence[str] | None,
    expected: Collection[str],
    source: Source,
    left_out: Counter[str],
) -> tuple[Scores, Labels]:
    side, values = sides[0], labels.coded.values
    table = side.table
    if (found := wide_scores(side, values, names, expected, source)) is None:
        column = side.roles.get("score") or _only_nested_column(side, values, source)
        side = side._replace(roles=side.roles | {"score": column})
        if "class" in side.roles or holds_pairs(table.schema[column]):
            found = sparse_scores(side, names, source, left_out)
        elif table.schema[column].is_nested():
            found = dense.matrix_scores(table, column, labels, names, source)
        else:
            if not table.is_numeric(column):
                as_numbers(table.cells(column), table.place)  # the likelier fault, so it is reported first
            if len(sides) == 2:
                refuse_predicted_labels(side, sides[1])
            labels, name = one_against_rest(labels, sides[-1].roles["label"], source.positive, names)
            return dense.column_scores(table, {column: name}, source, "binary", column), labels
    if source.positive is not None:
        raise DataError(
            f"{table.name}: `positive` is for a file with one score, and this has scores for "
            f"{listed(found.names, 5)}. Remove the key, or name one column with `columns: {{score: NAME}}`."
        )
    return found, labels


def _only_nested_column(side: SampleTable, labels: Sequence[str], source: Source) -> str:
    table, used = side.table, used_columns(side.roles, side.table, source)
    free = [column for column in table.schema if column not in used]
    nested = [column for column in free if table.schema[column].is_nested()]
    if len(nested) == 1 and ("class" not in side.roles or table.schema[side.roles["class"]].is_nested()):
        return nested[0]
    candidates = nested + [column for column in free if table.is_numeric(column)]
    problem = "no column is called score."
    if "class" not in side.roles:
        problem = (
            f"no column is called score, and none is named after the labels ({listed(labels, 5)}) letter for letter."
        )
    raise UnclearColumnError(table.name, problem, "score", candidates or free, ', or a pattern such as "p_{class}"')


def _notes(sides: list[SampleTable], labels: Labels, scores: Scores, source: Source) -> list[str]:
    notes = []
    if "correct" in sides[0].roles:
        notes.append("Recall is among the judged detections only: what the model never proposed is not in the file.")
    if len(sides) == 2:
        joined = "by id" if all("id" in side.roles for side in sides) else "by position"
        notes.append(f"The truth comes from {sides[1].table.name}, joined {joined}.")
    if isinstance(source.folds, int) and any("fold" in side.roles for side in sides):
        notes.append(f"The given folds are used, not `folds: {source.folds}`.")
    if source.label_separator and labels.sample is not None:
        classless = sides[0].size - len(set(labels.sample.tolist()))
        notes += [f"{counted(classless, 'row')} with an empty label count as belonging to no class."] * bool(classless)
    if source.positive is not None and scores.names[0] not in labels.coded.values:
        hint = did_you_mean(source.positive, labels.coded.values)
        notes.append(f"No label is {quoted(source.positive)}; they are {listed(labels.coded.values)}.{hint}")
    elif source.positive is not None:
        name = scores.names[0]
        if doubtful := [v for v in labels.coded.values if v != name and (v.lower() == name.lower() or is_missing(v))]:
            notes.append(f"Every label but {quoted(name)} counts as negative, {listed(doubtful)} too.")
    elif scores.layout != "binary" and not set(scores.names) & set(labels.coded.values):
        notes.append(
            f"No label ({listed(labels.coded.values, 3)}) is spelt as a scored class ({listed(scores.names, 3)})."
        )
    return notes

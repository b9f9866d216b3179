"""Why `init` stops, and what it says then: the columns, the open roles, and the options or the function to fill them.

Nothing here picks a column for the user. What only the user knows is a placeholder in capitals.
"""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pytest_shipgate.cli.options import (
    COLUMNS,
    DEFAULT_CONFIG,
    OPTIONS,
    READING,
    Keys,
    LayerOptions,
    Value,
    as_typed,
    flag,
)
from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.columns import ENOUGH_ROWS
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.layer import open_layer
from pytest_shipgate.read.overview import FLAGS, LISTS, OBJECTS, SAMPLED_ROWS, SCORES, Column, describe_columns
from pytest_shipgate.read.tables import Table
from pytest_shipgate.reports.terminal import wrapped
from pytest_shipgate.text import counted, listed, natural_key, printable, quoted

_WAYS_TO_THE_TRUTH = {
    "--label COLUMN": "the true class of each row, or a list of them",
    "--label '{class}'": "a 0/1 column for each class; or a pattern, such as '{class}_true'",
    "--correct COLUMN --class COLUMN": "whether each predicted class was right; --positive VALUE names the right word",
    "--truth FILE": "the true classes are in another file",
}
_WAYS_TO_THE_OUTPUT = {
    "--score COLUMN": "one class's score on every row; or a list or object of all scores",
    "--score COLUMN --class COLUMN": "the confidence of whichever class the row names",
    "--score 'PREFIX{class}'": "a column for each class; {class} may also stand in a path",
    "--score 'PREFIX{k}' --class 'PREFIX{k}'": "the top classes and their scores, numbered by {k}",
    "--prediction COLUMN": "the predicted class, by name or by number, where there is no score",
}
# How a function starts, by the suffix of the file: its import, and the line that gives the rows.
_OPENINGS = {
    ".csv": ("import csv", 'list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines(True)))'),
    ".json": ("import json", "json.loads(path.read_bytes())  # add the keys that lead to the records"),
    ".jsonl": ("import json", "[json.loads(line) for line in path.read_bytes().splitlines()]"),
    ".parquet": ("import polars", "polars.read_parquet(path).to_dicts()"),
}
_OTHER_OPENING = ("", "READ(path)  # with the format's own library, or path.read_text().splitlines()")


def refuse_open_reading(data: Dataset, source: Source, keys: Keys) -> None:
    """Raise a `DataError` if a layer can be read, but perhaps not as it was meant. `keys` are those that were typed."""
    for question in (_matrix_question, _index_question, _winner_question):
        if message := question(data, source):
            raise DataError(message)
    if "positive" in keys and (message := _positive_question(data, keys["positive"])):
        raise DataError(message)
    # A "score" of 0 and 1 that never errs is likelier a copy of the truth than a perfect model.
    may_be_a_copy = data.hard_labels and "columns.prediction" not in keys
    for doubt in data.doubts:
        is_faint = doubt.faint and not (may_be_a_copy and "columns.label" in doubt.settled_by)
        if is_faint or keys.keys() & doubt.settled_by:
            continue
        remedy = "write the config by hand" + (", and waive the check `reading`" if doubt.flatters else "")
        if doubt.settled_by:
            remedy = f"name that column yourself with {flag(doubt.settled_by[0])}"
        raise DataError(f"{doubt.message} If it was read rightly, {remedy}.")


def _matrix_question(data: Dataset, source: Source) -> str | None:
    """Ask for the classes of a matrix whose columns the labels do not account for."""
    if data.scores.layout != "matrix":
        return None
    classes, labels, label = data.scores.names, data.truth.names, data.roles.get("label", "")
    columns = f"The matrix has {counted(len(classes), 'column')}"
    if label and len(labels) == 2:
        flags = [column.name for column in _describe(source)[-1][1] if column.kind == FLAGS]
        may_be_one_class = source.class_names is None and len(flags) > 1 and (len(classes) > 2 or source.truth)
        if label in flags and (label in classes or may_be_one_class):
            return (
                f"{columns}, and {quoted(label)} is one of several columns of yes and no, so it does not say which "
                'class is true. For a 0/1 column for each class, use `columns: {label: "{class}"}`, and list the '
                "matrix's classes in order under `class_names`."
            )
    if source.class_names is not None or classes != [str(index) for index in range(len(classes))]:
        return None
    if any(name.isdecimal() and name not in classes for name in labels):
        return (
            f"{columns}, and the labels are {listed(sorted(labels))}, so nothing says which column is which class. "
            "List the classes of its columns in order under `class_names`, as scikit-learn's `classes_` has them."
        )
    return None


def _index_question(data: Dataset, source: Source) -> str | None:
    """Ask about a score that is only the number of the predicted class."""
    if data.scores.layout not in ("long", "binary") or data.hard_labels:
        return None
    first = data.scores.excerpt(SAMPLED_ROWS).score
    if len(first) < ENOUGH_ROWS or (first != first.round()).any() or len(set(first.tolist())) < 3:
        return None
    columns, score, label = _score_and_label(data, source)
    if not score or not label:
        return None
    for column in columns:
        holds_classes = column.name == data.roles.get("class") or set(column.cells) <= set(label.cells)
        if column is not score and holds_classes and _is_one_to_one(score, column):
            return (
                f"{quoted(score.name)} only numbers the classes in {quoted(column.name)}, so it is no score. Name the "
                "predicted class with `columns: {prediction: NAME}`, or a real score with `columns: {score: NAME}`."
            )
    return None


def _winner_question(data: Dataset, source: Source) -> str | None:
    """Ask about a score inside an object that also names a class, as in {token, logprob}."""
    parent = data.scores.shown.rpartition(".")[0]
    if data.scores.layout != "binary" or data.hard_labels or not parent:
        return None
    columns, score, label = _score_and_label(data, source)
    if not score or not label or len(labels := set(label.cells)) < 2:
        return None
    scores = data.scores.excerpt(len(data.samples.population.fold)).score
    least = 1 / len(labels) if scores.max() > 0 else -math.log(len(labels))  # that the likeliest class can have
    if len(scores) < ENOUGH_ROWS or scores[scores > -math.inf].min(initial=math.inf) < least - 0.001:
        return None
    for column in columns:
        named = set(column.cells)
        if column.name.rpartition(".")[0] == parent and column.name != label.name and len(named & labels) > 1:
            return (
                f"{quoted(score.name)} is never low, and {quoted(column.name)} beside it holds classes, so it may be "
                "the confidence of whichever class won. If so, name that class with `columns: {class: NAME}`, and "
                "remove `positive`. If not, write the config by hand."
            )
    return None


def _positive_question(data: Dataset, positive: Value) -> str | None:
    """Ask about a `positive` that no row has, or that is only the top of a scale of shares."""
    if data.scores.layout != "binary":
        return None
    labels = sorted(data.truth.names, key=natural_key)
    if not len(data.truth.positives(data.classes[0])):
        return f"No row has the label that `positive` names. The labels are {listed(labels)}."
    high = [label for label in labels if re.fullmatch(r"0[.,][5-9][0-9]*", label) and label != data.classes[0]]
    if high and isinstance(positive, str):
        return (
            f"The labels look like shares, and {listed(high, 5)} would count as negative. "
            "List every label that counts as positive under `positive`, or cut them in a function."
        )
    return None


def _score_and_label(data: Dataset, source: Source) -> tuple[list[Column], Column | None, Column | None]:
    """Describe the score table's columns. Return them with the score's and the label's, if those are among them."""
    tables = _describe(source)
    score = next((column for column in tables[0][1] if column.name == data.scores.shown), None)
    label = next((column for column in tables[-1][1] if column.name == data.roles.get("label")), None)
    return tables[0][1], score, label


def _is_one_to_one(one: Column, other: Column) -> bool:
    """Whether two columns of repeated values say the same, perhaps in other words."""
    if len(one.cells) != len(other.cells):
        return False
    pairs = set(zip(one.cells, other.cells, strict=True))
    return 1 < len(pairs) == len(set(one.cells)) == len(set(other.cells)) <= len(one.cells) // 4


def _describe(source: Source) -> list[tuple[Table, list[Column]]]:
    """Open the score table and any truth table, and describe their columns."""
    private: list[str] = []
    for role in ("id", "truth_id", "group"):
        names = source.columns.get(role, ())
        private += [names] if isinstance(names, str) else names
    return [(table, describe_columns(table, private)) for table in open_layer(source) if table]


def hint_lines(problem: str, options: LayerOptions, source: Source, config: Path) -> list[str]:
    """Explain why no config was written, and show the ways on."""
    try:
        tables = _describe(source)
    except DataError:  # the problem is with the file itself
        tables = []
    lines = [problem]
    for table, columns in tables:
        lines += ["", *_column_lines(table, columns)]

    header_doubts = [str(table.parts[0].doubt) for table, _ in tables if table.parts[0].doubt]
    choices = named_options(" ".join(header_doubts) or problem)  # no role is open before the columns have names
    kinds = {column.kind for table, columns in tables[:1] for column in columns if not table.headerless}
    lines += _option_lines(choices, options, config, may_have_scores=bool(kinds & {SCORES, LISTS, OBJECTS}))

    is_about_a_cell = bool(tables) and re.match(r"\S+:[0-9]+: ", problem) is not None
    if kinds & {LISTS, OBJECTS} or {"positive": ""} in choices or not (choices or is_about_a_cell):
        lines += _function_lines(options.files[0], config)
    return [printable(line) for line in lines]


def _option_lines(choices: list[Keys], options: LayerOptions, config: Path, may_have_scores: bool) -> list[str]:
    """Say which roles are open and every way to fill them, then the other `choices` that the problem names."""
    asked = {key for keys in choices for key, value in keys.items() if not value}
    outputs = {"columns.score", "columns.prediction"}
    lines: list[str] = []
    ways: dict[str, str] = {}
    placeholders: dict[str, Value | None] = {}
    if "columns.label" in asked:
        ways |= _WAYS_TO_THE_TRUTH
        placeholders["columns.label"] = ""
        lines += ["", "The true classes are not known yet. Give one of:", *_aligned(_WAYS_TO_THE_TRUTH)]
    if asked & outputs:
        ways |= _WAYS_TO_THE_OUTPUT
        if may_have_scores:
            placeholders |= {"columns.score": "", "columns.prediction": None}
        else:
            placeholders |= {"columns.prediction": "", "columns.score": None, "columns.class": None}
        lines += ["", "The model's output is not known yet. Give one of:", *_aligned(_WAYS_TO_THE_OUTPUT)]
    elif placeholders and not options.keys.keys() & outputs:
        ways |= _WAYS_TO_THE_OUTPUT
        heading = "Unless its columns are called score, or named after the labels, give the model's output too:"
        lines += ["", heading, *_aligned(_WAYS_TO_THE_OUTPUT)]
    if others := {as_typed(keys): OPTIONS[next(iter(keys))].help for keys in choices if as_typed(keys) not in ways}:
        lines += ["", "The keys in the message are these options:", *_aligned(others)]
    if placeholders:
        lines += ["", "For example, fill in the capitals and run:", _command(options.with_keys(placeholders), config)]
    return lines


def _column_lines(table: Table, columns: list[Column]) -> Iterator[str]:
    """List a table's columns, each with its kind and what may be shown of its values."""
    sampled = f", as {SAMPLED_ROWS:,} of them show" if table.height > SAMPLED_ROWS else ""
    yield f"{table.name} has {counted(table.height, 'row')}{sampled}:"
    described = {}
    for index, column in enumerate(columns):
        twins = [other.name for other in columns if other is not column and _is_one_to_one(column, other)]
        if table.parts[0].doubt:  # its headings may be a row of data
            described[f"column {index + 1}"] = f"{column.kind}: {column.shown}"
            continue
        text = ": ".join(filter(None, [column.kind, column.shown]))
        described[quoted(column.name)] = f"{text}; says the same as {listed(twins, 2)}" if twins else text
    yield from _aligned(described)
    shown = {column.name for column in columns}
    if more := sum(name not in shown and not is_unnamed(name) for name in table.schema):
        yield f"  and {counted(more, 'more column')} between these"


def _aligned(pairs: dict[str, str]) -> list[str]:
    """Lay out pairs as two columns."""
    width = min(max(map(len, pairs), default=0), 50)
    return [f"  {left:<{width}}  {right}" for left, right in pairs.items()]


def named_options(message: str) -> list[Keys]:
    """Return the keys in each of a message's backquotes that options stand for. A value to be filled in is empty.

    >>> named_options("Use `columns: {group: NAME, id: none}`, or `where`, but not `ignore`.")
    [{'columns.group': '', 'columns.id': 'none'}, {'where': ''}]
    """
    found: list[Keys] = []
    for text in re.findall(r"`([a-z_.]+(?:: [^`]+)?)`", message):
        try:
            parsed = yaml.load(text, yaml.BaseLoader)
        except yaml.YAMLError:
            parsed = text.partition(":")[0]
        pairs: dict[str, Any] = parsed if isinstance(parsed, dict) else {parsed: ""}
        if isinstance(pairs.get("columns"), dict):
            pairs = pairs["columns"]
        elif pairs.get("columns"):  # as in "which `columns: label` names"
            pairs = {str(pairs["columns"]): ""}
        keys: dict[str, Value] = {}
        for name, value in pairs.items():
            key = name if name in READING or name in COLUMNS else f"columns.{name}"
            if key in OPTIONS:
                # A name that was escaped or cut short for the message would not be right when pasted.
                keys[key] = "" if re.search(r"\\|\.\.\.|…", text) else _stated_value(value)
        if keys and keys not in found:
            found.append(keys)
    return found


def _stated_value(value: object) -> Value:
    """Convert a value in a message to an option's value, or to "" if it is a placeholder."""
    if isinstance(value, dict):
        return tuple(f"{column}={cell}" for column, cell in value.items())
    names = tuple(map(str, value)) if isinstance(value, list) else (str(value),)
    if set(names) & {"NAME", "PATH", "COLUMN", "VALUE"}:
        return ""
    return names if len(names) > 1 else "".join(names)


def _command(options: LayerOptions, config: Path) -> str:
    """Write the command that has these options."""
    words = ["pytest-shipgate", "init", *(f"./{file}" if file.startswith("-") else file for file in options.files)]
    if config != DEFAULT_CONFIG:
        words.append(f"--config={config}")
    return f"  {shlex.join(words)} {as_typed(options.keys)}".rstrip()


def _function_lines(file: str, config: Path) -> list[str]:
    """Show a function to start from, for a file that no option may fit."""
    if not Path(file).is_file():
        return []
    imported, rows = _OPENINGS.get(Path(file).suffix.lower(), _OTHER_OPENING)
    code = [
        *filter(None, [imported, "from pathlib import Path"]),
        "",
        "def load():",
        f"    path = Path(__file__).parent / {file!r}",
        f"    rows = {rows}",
        '    return [{"label": row["COLUMN"], "score": row["COLUMN"]} for row in rows]',
    ]
    return [
        "",
        *wrapped("If no option fits, a function can return the table. Save this in a Python file here, and adapt it:"),
        "",
        *(f"    {line}".rstrip() for line in code),
        "",
        "Then fill in the capitals and run:",
        _command(LayerOptions(["FILE.py::load"], {}), config),
    ]

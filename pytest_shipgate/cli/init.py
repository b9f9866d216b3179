"""`pytest-shipgate init`: a first config for a score file, or one more layer. It is tried before it is written."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import yaml

from pytest_shipgate.cli.init_hints import hint_lines, refuse_open_reading
from pytest_shipgate.cli.options import (
    DEFAULT_CONFIG,
    TARGETS,
    LayerOptions,
    Value,
    as_yaml,
    parse_unsaved,
    source_lines,
)
from pytest_shipgate.config.parse import load_config, parse_config
from pytest_shipgate.config.settings import Config, Layer
from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ConfigError, DataError, ShipgateError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.functions import calling_once
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.reports.sentences import layer_warnings, verdict_counts
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.text import listed, printable, quoted

_MOST_LISTED = 100  # classes whose positives are printed


@calling_once()
def write_starter(options: LayerOptions, path: Path) -> str:
    """Write the config at `path`, or add a layer to it, if the files leave one reading. Return what to print."""
    existing = load_config(path.absolute(), path.name) if os.path.lexists(path) else None
    name, typed = _layer_name(options.files, existing.layers if existing else ()), options

    def layer_of(options: LayerOptions) -> Layer:
        return _trial(name, options) if existing is None else _added(name, options, existing)[1]

    layer = layer_of(options)
    try:
        with Progress() as progress:
            progress.step = f"reading {name}"
            data = read_layer(layer.source)
            if hard := _as_hard_labels(name, options, data):
                options, data = hard
                layer = layer_of(options)
            refuse_open_reading(data, layer.source, typed.keys)
            if timed := _with_time(name, options, data):
                options, data = timed
                layer = layer_of(options)
            outcome = judge_layer(layer, data, None, ReportNeeds(), progress)
    except DataError as error:
        print(*hint_lines(str(error), typed, layer.source, path), "", sep="\n", file=sys.stderr)
        raise ShipgateError("no config was written." if existing is None else f"{path} was not changed.") from None

    options = _with_columns(name, options, data)
    if existing is None:
        text, done = new_config(name, options, path.parent), f"Wrote {path}"
    else:
        text, done = _added(name, options, existing)[0], f"Added the layer {quoted(name)} to {path}"
    write_atomically(path, text)
    lines = [*_reading_lines(data, layer, outcome), "", *layer_lines(outcome), "", *_outlook(outcome)]
    lines += [printable(f"{done}. Set your targets in it, then run:"), printable(f"  {_command(path)}")]
    if any(result.findings for result in outcome.classes):
        lines.append("To keep these targets and start green, with failing classes barred from getting worse, run:")
        lines.append(printable(f"  {_command(path, '--shipgate-adopt')}"))
    return "\n".join(lines)


def _as_hard_labels(name: str, options: LayerOptions, data: Dataset) -> tuple[LayerOptions, Dataset] | None:
    """Read scores of only 0 and 1 as predictions, provided that each class then fires on exactly its scores of 1."""
    if data.sparse or "threshold" in options.keys:  # a locked threshold is for scores
        return None
    if set(np.unique(data.scores.excerpt(100).score).tolist()) - {0, 1}:
        return None
    if (ones := _rows_that_score_one(data)) is None:
        return None
    changes: dict[str, Value | None] = {"columns.score": None, "columns.prediction": data.scores.shown}
    attempts = [changes]
    if data.scores.layout == "binary" and len(data.truth.names) == 2:  # with words as labels, 1 needs its name
        in_order = sorted(data.truth.names, key=lambda label: label == data.classes[0])
        attempts.append(changes | {"class_names": tuple(in_order)})
    for attempt in attempts:
        changed = options.with_keys(attempt)
        try:
            hard = read_layer(_trial(name, changed).source)
        except ShipgateError:  # another key is only for scores
            continue
        if _rows_that_score_one(hard) == ones:
            return changed, hard
    return None


def _with_time(name: str, options: LayerOptions, data: Dataset) -> tuple[LayerOptions, Dataset] | None:
    """Take a column that plainly has the times as `time`, provided that it has enough of them for the folds."""
    if (found := data.unused_times()) is None or len(np.unique(found[1])) < data.samples.population.folds:
        return None
    changed = options.with_keys({"columns.time": found[0]})
    try:
        return changed, read_layer(_trial(name, changed).source)
    except DataError:  # most rows, or groups, start at one time
        return None


def _rows_that_score_one(data: Dataset) -> dict[str, bytes] | None:
    """Return each class's samples with a score of 1, or None if some score is neither 0 nor 1."""
    rows = {}
    for batch in data.scores.batches():
        for index, name in enumerate(batch.names):
            scores = batch.scores[index]
            if not np.isin(scores, (0, 1)).all():
                return None
            ones = np.flatnonzero(scores)
            rows[name] = (ones if batch.samples is None else batch.samples[index][ones]).astype(np.int64).tobytes()
    return rows


def _reading_lines(data: Dataset, layer: Layer, outcome: LayerResult) -> list[str]:
    """Say in plain words how the files were read, with the positives of each class."""
    sentences = [_truth_sentence(data, layer), _output_sentence(data)]
    if data.scores.layout == "binary" and not data.negative_is_stand_in:
        others = [label for label in data.truth.names if label != data.classes[0]]
        sentences.append(f"Rows with any other label ({listed(others, 6) or 'there is none'}) are its negatives.")
    if "time" in data.roles:
        sentences.append(
            f"{quoted(data.roles['time'])} is the `time` of each row, so thresholds must hold on the latest rows too. "
            "That costs some recall. If it does not say when a row happened, remove that key."
        )
    counts = [f"{quoted(result.name)} {result.positives:,}" for result in outcome.classes]
    more = f", and {len(counts) - _MOST_LISTED:,} more classes" if len(counts) > _MOST_LISTED else ""
    sentences.append(f"Positives of each class: {', '.join(counts[:_MOST_LISTED])}{more}.")
    return ["Check that this is what you meant:", *(line for text in sentences for line in wrapped(text, "  "))]


def _truth_sentence(data: Dataset, layer: Layer) -> str:
    if "correct" in data.roles:
        return f"{quoted(data.roles['correct'])} says whether each row's predicted class is right."
    label, files = data.roles.get("label"), listed(layer.source.truth, 3)
    if label is None:
        return f"The true classes are in {files}."
    place = f"{quoted(label)} of {files}" if files else quoted(label)
    if PLACEHOLDER in label:
        return f"The columns {place} say whether a row belongs to each class."
    if data.negative_is_stand_in:
        return f"A row belongs to the class 'positive' where {place} says 1, true or yes."
    return f"The true class of each row is in {place}."


def _output_sentence(data: Dataset) -> str:
    """Say where the model's output came from, and what it means."""
    column, names = quoted(data.scores.shown), data.scores.names
    if data.hard_labels:
        return f"The model's decisions are in {column}. They are hard labels, so no threshold is searched."
    if data.scores.layout == "binary":
        meaning = f"{column} is the score of {quoted(names[0])} on every row"
    elif data.scores.layout == "matrix":
        meaning = f"Each row has a score for each class, in the order {listed(names)}"
    elif data.scores.layout == "wide":
        meaning = f"Each class has its own column of scores: {listed(data.scores.columns, 6)}"
    elif "class" in data.roles:
        meaning = f"{column} is the score of the class in {quoted(data.roles['class'])}, and no other class fires there"
    else:
        meaning = f"{column} names the classes that it scores, and no other class fires there"
    return f"{meaning}. A {'lower' if data.lower_is_better else 'higher'} score is more sure."


def _layer_name(files: list[str], taken: Collection[str]) -> str:
    """Name the layer after its file, with a number if that name is taken."""
    stem = re.sub(r"[^\w-]+", "_", Path(files[0]).name.partition(".")[0]).strip("_-")
    stem = stem if stem and len(files) == 1 else "model"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _trial(name: str, options: LayerOptions) -> Layer:
    """Parse the layer in a config of its own in this folder, since the config's folder may not exist yet."""
    return parse_unsaved(new_config(name, options, Path()), name)


def _added(name: str, options: LayerOptions, config: Config) -> tuple[str, Layer]:
    """Return the config's text with the new layer, and that layer. It takes the config's own goal, if there is one."""
    try:
        text = config.path.read_bytes().decode()
    except UnicodeError:
        raise ShipgateError(f"{config.file}: save it as UTF-8, so that a layer can be added to it.") from None
    _trial(name, options)

    def adding(targets: dict[str, Value]) -> tuple[str, Layer]:
        longer = with_layer(text, layer_text(name, options, targets, config.path.parent), config.file)
        return longer, parse_config(longer.encode(), config.path, config.file).layers[name]

    try:
        longer, layer = adding(typed_targets(options))
    except ConfigError:  # `defaults` has no goal
        longer, layer = adding(first_targets(options))
    for other in config.layers.values():
        if _reads_the_same(layer, other) and (not typed_targets(options) or layer.target == other.target):
            raise ShipgateError(
                f"{config.file}:{other.line}: the layer {quoted(other.name)} gates these scores already, and is never "
                "overwritten. Edit it, or write another config with --config PATH."
            )
    return longer, layer


def _reads_the_same(new: Layer, old: Layer) -> bool:
    """Whether two layers gate the same scores of the same rows."""
    ours, theirs = new.source, old.source
    outputs = [(ours.columns.get(role), theirs.columns.get(role)) for role in ("label", "score", "prediction")]
    same_files = list(map(os.path.normpath, ours.scores)) == list(map(os.path.normpath, theirs.scores))
    same_rows = (ours.where, ours.sheet, ours.positive) == (theirs.where, theirs.sheet, theirs.positive)
    return same_files and same_rows and all(one is None or one == other for one, other in outputs)


def _with_columns(layer: str, options: LayerOptions, data: Dataset) -> LayerOptions:
    """Add the names of the columns that were found, so that a column added later changes nothing.

    A bare pattern would claim every column, so it stays out. A name that is given is read more strictly than one that
    is found, so those that change the reading stay out too.
    """

    def given(names: dict[str, str]) -> LayerOptions:
        return options._replace(keys={**names, **options.keys})

    def reads_alike(names: dict[str, str]) -> bool:
        try:
            again = read_layer(_trial(layer, given(names)).source)
        except ShipgateError:
            return False
        return (again.classes, again.roles) == (data.classes, data.roles)

    found = {f"columns.{role}": name for role, name in data.roles.items() if name != PLACEHOLDER}
    if not reads_alike(found):
        found = {key: name for key, name in found.items() if reads_alike({key: name})}
    return given(found)


def _command(path: Path, *flags: str) -> str:
    """Write the pytest command that uses this config."""
    if path == DEFAULT_CONFIG:
        return shlex.join(["pytest", *(flags or ["--shipgate"])])
    return shlex.join(["pytest", f"--shipgate-config={path}", *flags])


def _outlook(outcome: LayerResult) -> list[str]:
    """Say what a run would find with these targets."""
    failing = [result for result in outcome.classes if result.findings]
    lines = [line for warning in layer_warnings(outcome) for line in wrapped(f"Warning: {warning}")]
    lines += [f"With these targets: {verdict_counts(GateResult([outcome]))}."]
    for result in failing[:10]:
        advised = result.advice.advised
        lower = f" It passes at `{advised.goal.key}: {advised.goal.level:g}`." if advised else ""
        lines += wrapped(f"{result.name} {result.findings[0].headline}.{lower}", "  ")
    return lines


_COMMENTS = {
    "precision": "the share of each class's predictions that must be right",
    "recall": "the share of each class's positives that must be found",
    "fpr": "the share of each class's negatives that may fire",
    "threshold": "locked: the goals are verified here, and nothing is searched",
    "min_recall": "without it, a class that finds almost nothing can pass",
    "max_fpr": "without it, a class that fires on almost everything can pass",
    "min_support": "a threshold must fire on at least this many rows",
}
_TEMPLATE = """\
# Run the gate with: pytest --shipgate
defaults:
{targets}

# A baseline fails the run on drops from today's figures. This turns it on: pytest --shipgate-adopt
# baseline: shipgate.baseline.json

layers:
{layer}
    # classes:
    #   some_class: {{{example}}}
    #   rare_class:
    #     waive: {{reason: too few labels so far}}
"""


def typed_targets(options: LayerOptions) -> dict[str, Value]:
    """Return the targets among the options."""
    return {key: options.keys[key] for key in TARGETS if key in options.keys}


def first_targets(options: LayerOptions) -> dict[str, Value]:
    """Return the targets that were typed, with what a config needs beside them."""
    typed = typed_targets(options)
    if not typed.keys() & RATES.keys():
        typed = {"precision": "0.9"} | typed
    # Any goal alone can be met without skill: by firing on almost nothing, or for recall, on everything.
    if "recall" not in typed:
        return typed | {"min_recall": typed.get("min_recall", "0.5")}
    return typed if typed.keys() & {"precision", "fpr", "min_precision", "max_fpr"} else typed | {"max_fpr": "0.5"}


def new_config(name: str, options: LayerOptions, folder: Path) -> str:
    """Write a config with one layer. Paths are written from `folder`."""
    targets = first_targets(options) | {"min_support": "20"}
    goal = next(key for key in targets if key in RATES)
    return _TEMPLATE.format(
        targets="\n".join(f"  {line}" for line in _target_lines(targets)),
        layer="\n".join(f"  {line}" for line in layer_text(name, options, {}, folder)),
        example=f"{goal}: {0.2 if goal == 'fpr' else 0.8}",
    )


def layer_text(name: str, options: LayerOptions, targets: Mapping[str, Value], folder: Path) -> list[str]:
    """Write the lines of a layer."""
    return [f"{as_yaml(name)}:", *(f"  {line}" for line in [*source_lines(options, folder), *_target_lines(targets)])]


def with_layer(text: str, layer: list[str], file: str) -> str:
    """Return the text of a valid config with one more layer. Every other character stays."""
    root = yaml.compose(text, Loader=yaml.SafeLoader)
    assert root is not None
    keys = [key for key, _ in root.value]
    index = next((index for index, key in enumerate(keys) if key.value == "layers"), None)
    if index is None or root.value[index][1].flow_style:
        raise ShipgateError(f"{file}: its `layers` are in braces or merged in. Write them one a line, and try again.")
    indent, newline = " " * root.value[index][1].value[0][0].start_mark.column, "\r\n" if "\r\n" in text else "\n"
    end = keys[index + 1].start_mark if index + 1 < len(keys) else root.end_mark
    before = text[: end.index].splitlines(keepends=True)
    # Blank lines and outdented comments belong to what follows.
    while not before[-1].strip() or before[-1].startswith("#"):
        before.pop()
    start = "".join(before)
    added = "".join(f"{indent}{line}{newline}" for line in layer)
    return start + newline * (not start.endswith("\n")) + added + text[len(start) :]


def _target_lines(targets: Mapping[str, Value]) -> list[str]:
    comments = {key: f"  # {comment}" for key, comment in _COMMENTS.items()}
    return [f"{key}: {as_yaml(value)}{comments.get(key, '')}" for key, value in targets.items()]

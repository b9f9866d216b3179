"""`pytest-shipgate init`: a first config for a score file, or one more layer. It is tried before it is written."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import yaml

from pytest_shipgate.cli.init_hints import DEFAULT_CONFIG, TARGETS, InitOptions, Problem, Value, first_doubt, hint_lines
from pytest_shipgate.config.parse import load_config, parse_config
from pytest_shipgate.config.settings import PLACEHOLDER, Config, Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ConfigError, DataError, ShipgateError
from pytest_shipgate.files import relative_name, write_atomically
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.reports.sentences import layer_warnings, verdict_counts
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.text import natural_key, printable, quoted


def write_starter(options: InitOptions) -> str:
    """Returns what to print."""
    path = options.config
    existing = load_config(path.absolute(), path.name) if os.path.lexists(path) else None
    name = _layer_name(options.files, existing.layers if existing else ())
    layer = _trial(name, options) if existing is None else _added(name, options, existing)[1]
    with Progress() as progress:
        progress.step = f"reading {name}"
        try:
            data = read_layer(layer.source)
            if (problem := first_doubt(data, options)) is None:
                outcome = judge_layer(layer, data, None, ReportNeeds(), progress)
        except DataError as error:
            problem = Problem(str(error), error.fixes)
        hints = hint_lines(options, problem, lambda tried: read_layer(_trial(name, tried).source)) if problem else []
    if hints:
        print(*map(printable, hints), sep="\n", file=sys.stderr)
        raise ShipgateError("no config was written." if existing is None else f"{path} was not changed.")
    options = _with_columns(name, options, data)
    if existing is None:
        text, done = new_config(name, options, path.parent), f"Wrote {path}"
    else:
        text, done = _added(name, options, existing)[0], f"Added the layer {quoted(name)} to {path}"
    write_atomically(path, text)
    lines = [*layer_lines(outcome), "", *_outlook(outcome), f"{done}. Set your targets in it, then run:"]
    lines.append(f"  {_command(path)}")
    if any(result.findings for result in outcome.classes):
        lines.append("To keep these targets and start green, with failing classes barred from getting worse, run:")
        lines.append(f"  {_command(path, '--shipgate-adopt')}")
    return "\n".join(lines)


def _layer_name(files: list[str], taken: Collection[str]) -> str:
    stem = re.sub(r"[^\w-]+", "_", Path(files[0]).name.partition(".")[0]).strip("_-")
    stem = stem if stem and len(files) == 1 else "model"
    names = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _trial(name: str, options: InitOptions) -> Layer:
    """The layer in a config of its own, in this folder, since the config's folder may not exist yet."""
    file = options.config.name
    try:
        return parse_config(new_config(name, options, Path()).encode(), Path(file).absolute(), file).layers[name]
    except ConfigError as error:  # whose line is in a file that nobody has seen
        raise ConfigError(re.sub(rf"^{re.escape(file)}:[0-9]+: ", "", str(error))) from None


def _added(name: str, options: InitOptions, config: Config) -> tuple[str, Layer]:
    """The config's text with the new layer, and that layer. It takes the config's own goal, if there is one."""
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
    ours, theirs = new.source, old.source
    outputs = [(ours.columns.get(role), theirs.columns.get(role)) for role in ("label", "score", "prediction")]
    same_files = list(map(os.path.normpath, ours.scores)) == list(map(os.path.normpath, theirs.scores))
    same_rows = (ours.where, ours.sheet, ours.positive) == (theirs.where, theirs.sheet, theirs.positive)
    return same_files and same_rows and all(one is None or one == other for one, other in outputs)


def _with_columns(layer: str, options: InitOptions, data: Dataset) -> InitOptions:
    """Names are written out, so that a column added later changes nothing. A bare pattern would claim every column.

    A name that is given is read more strictly than one that is found, so those that change the reading stay out.
    """

    def given(names: dict[str, str]) -> InitOptions:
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
    if path == DEFAULT_CONFIG:
        return shlex.join(["pytest", *(flags or ["--shipgate"])])
    return shlex.join(["pytest", f"--shipgate-config={path}", *flags])


def _outlook(outcome: LayerResult) -> list[str]:
    failing = [result for result in outcome.classes if result.findings]
    lines = [line for warning in layer_warnings(outcome) for line in wrapped(f"Warning: {warning}")]
    lines += [f"With these targets: {verdict_counts(GateResult([outcome]))}."]
    for result in failing[:10]:
        lower = (
            f" It passes at `{result.target.goal.key}: {result.advice.suggestion.goal.level:g}`."
            if result.advice.suggestion
            else ""
        )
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


def typed_targets(options: InitOptions) -> dict[str, Value]:
    return {key: options.keys[key] for key in TARGETS if key in options.keys}


def first_targets(options: InitOptions) -> dict[str, Value]:
    """Those that were typed, with what a config needs beside them."""
    typed = typed_targets(options)
    if not typed.keys() & RATES.keys():
        typed = {"precision": "0.9"} | typed
    # Any goal alone can be met without skill: by firing on almost nothing, or for recall, on everything.
    if "recall" not in typed:
        return typed | {"min_recall": typed.get("min_recall", "0.5")}
    return typed if typed.keys() & {"precision", "fpr", "min_precision", "max_fpr"} else typed | {"max_fpr": "0.5"}


def new_config(name: str, options: InitOptions, folder: Path) -> str:
    """Paths are written from `folder`."""
    targets = first_targets(options) | {"min_support": "20"}
    goal = next(key for key in targets if key in RATES)
    return _TEMPLATE.format(
        targets="\n".join(f"  {line}" for line in _target_lines(targets)),
        layer="\n".join(f"  {line}" for line in layer_text(name, options, {}, folder)),
        example=f"{goal}: {0.2 if goal == 'fpr' else 0.8}",
    )


def layer_text(name: str, options: InitOptions, targets: Mapping[str, Value], folder: Path) -> list[str]:
    def located(file: str) -> str:
        relative = relative_name(Path(file), folder)
        return "./fixture" if relative == "fixture" else relative

    # A shell puts 10 before 2, and a glob of truth files, which these pair with, does not.
    files = sorted(options.files, key=natural_key) if "*" in options.keys.get("truth", "") else options.files
    keys = {"scores": _value(located(files[0]) if len(files) == 1 else tuple(map(located, files)))}
    columns = {key.removeprefix("columns."): value for key, value in options.keys.items() if key.startswith("columns.")}
    for key, value in options.keys.items():
        if key == "where":
            keys[key] = _mapping(condition.partition("=")[::2] for condition in value)
        elif key not in TARGETS and not key.startswith("columns."):
            keys[key] = _value(located(value) if key in ("truth", "class_names") and isinstance(value, str) else value)
    if columns:
        keys["columns"] = _mapping(columns.items())
    lines = [*(f"{key}: {value}" for key, value in keys.items()), *_target_lines(targets)]
    return [f"{_value(name)}:", *(f"  {line}" for line in lines)]


def with_layer(text: str, layer: list[str], file: str) -> str:
    """The text of a valid config with one more layer. Every other character stays."""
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
    return [f"{key}: {_value(value)}{comments.get(key, '')}" for key, value in targets.items()]


def _mapping(pairs: Iterable[tuple[str, Value]]) -> str:
    return "{" + ", ".join(f"{_value(name)}: {_value(value)}" for name, value in dict(pairs).items()) + "}"


def _value(value: Value) -> str:
    if not isinstance(value, str):
        return f"[{', '.join(map(_value, value))}]"
    if re.fullmatch(r"-?\w[\w./-]*", value, re.ASCII):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 30).strip()

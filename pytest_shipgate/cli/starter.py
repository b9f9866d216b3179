"""A first config for a score file, or one more layer. It is tried on the file before it is written."""

from __future__ import annotations

import itertools
import os
import re
import shlex
import sys
from collections.abc import Collection
from pathlib import Path

from pytest_shipgate.cli.init_hints import Problem, first_doubt, hint_lines
from pytest_shipgate.cli.init_options import DEFAULT_CONFIG, InitOptions, Value
from pytest_shipgate.cli.init_text import first_targets, layer_text, new_config, typed_targets, with_layer
from pytest_shipgate.config.model import Config, Layer
from pytest_shipgate.config.parse import load_config, parse_config
from pytest_shipgate.config.source import PLACEHOLDER
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import ConfigError, DataError, ShipgateError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.reports.warnings import layer_warnings
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import printable, quoted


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
            f" It passes at `{result.target.goal.key}: {result.suggestion.goal.level:g}`." if result.suggestion else ""
        )
        lines += wrapped(f"{result.name} {result.findings[0].headline}.{lower}", "  ")
    return lines

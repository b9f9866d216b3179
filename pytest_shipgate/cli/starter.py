"""A first config for a score file. It is tried on the file before it is written."""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import yaml

from pytest_shipgate.config.model import PLACEHOLDER
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import DataError, ShipgateError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.gate import judge_layer
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.read.samples.roles import UnclearColumnError
from pytest_shipgate.reports.tables import verdict_counts
from pytest_shipgate.reports.terminal import layer_lines, wrapped
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import natural_key

_TEMPLATE = """\
# Run the gate with: pytest --shipgate
defaults:
  precision: {precision}  # the share of each class's predictions that must be right
  min_recall: {min_recall}  # precision alone can pass a class that finds almost nothing
  min_support: 20  # a threshold must fire on at least this many rows

# To fail on drops in recall, uncomment this and run: pytest --shipgate-update
# baseline: shipgate.baseline.json

layers:
  {name}:
{keys}
    # classes:
    #   some_class: {{precision: 0.8}}
    #   rare_class:
    #     waive: {{reason: too few labels so far}}
"""


class InitOptions(NamedTuple):
    files: list[str]
    targets: dict[str, str]
    keys: dict[str, str]
    columns: dict[str, str]
    where: dict[str, str]


def write_starter(path: Path, given: InitOptions) -> str:
    """Returns what to print."""
    if os.path.lexists(path):
        raise ShipgateError(f"{path} exists, and is never overwritten. Edit it, or write another with --config PATH.")
    trial = Path(path.name)  # here, since the config's folder may not exist yet
    (layer,) = parse_config(_text(trial, given).encode(), trial.absolute(), path.name).layers.values()
    try:
        with Progress() as progress:
            progress.step = f"reading {layer.name}"
            data = read_layer(layer.source)
            outcome = judge_layer(layer, data, None, ReportNeeds(), progress)
    except UnclearColumnError as error:
        example = shlex.quote(error.candidates[0]) if len(error.candidates) == 1 else "COLUMN"
        other = ", or --truth FILE" if error.role == "label" and "truth" not in given.keys else ""
        if error.role == "score" and len(error.candidates) > 1:
            other = ", or a pattern such as --score 'p_{class}'"
        raise ShipgateError(f"{error.problem} Add --{error.role} {example}{other}.") from None
    except DataError as error:
        flags = ", ".join(f"--{fix.key.removeprefix('columns.').replace('_', '-')}" for fix in error.fixes)
        raise ShipgateError(f"{error} With init, use {flags}." if flags else error) from None
    # Names are written out, so that a column added later changes nothing. A bare pattern would claim every column.
    columns = {role: name for role, name in data.roles.items() if name != PLACEHOLDER} | given.columns
    write_atomically(path, _text(path, given._replace(columns=columns)))
    return "\n".join(
        [
            *layer_lines(outcome),
            "",
            *_outlook(outcome),
            f"Wrote {path}. Set your targets in it, then run:",
            f"  {_command(path)}",
        ]
    )


def _command(path: Path) -> str:
    return "pytest --shipgate" if path == Path("shipgate.yaml") else shlex.join(["pytest", f"--shipgate-config={path}"])


def _outlook(outcome: LayerResult) -> list[str]:
    failing = [result for result in outcome.classes if result.findings]
    lines = [f"With these targets: {verdict_counts(GateResult([outcome]))}."]
    for result in failing[:10]:
        lower = f" It passes at {result.suggestion.precision:g}." if result.suggestion else ""
        lines += wrapped(f"{result.name} {result.findings[0].headline}.{lower}", "  ")
    return lines


def _scalar(text: str) -> str:
    if re.fullmatch(r"\w[\w./-]*", text, re.ASCII):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=1 << 30).strip()


def _text(path: Path, given: InitOptions) -> str:
    def located(file: str) -> str:
        relative = Path(os.path.relpath(file, path.parent)).as_posix()
        return _scalar("./fixture" if relative == "fixture" else relative)

    # A shell puts 10 before 2, and a glob of truth files, which these pair with, does not.
    ordered = sorted(given.files, key=natural_key) if "*" in given.keys.get("truth", "") else given.files
    files = [located(file) for file in ordered]
    keys = {"scores": files[0] if len(files) == 1 else f"[{', '.join(files)}]"}
    keys |= {key: (located if key in ("truth", "class_names") else _scalar)(value) for key, value in given.keys.items()}
    for key, pairs in (("columns", given.columns), ("where", given.where)):
        if pairs:
            keys[key] = "{" + ", ".join(f"{_scalar(name)}: {_scalar(value)}" for name, value in pairs.items()) + "}"
    name = re.sub(r"[^\w-]+", "_", Path(given.files[0]).name.partition(".")[0]).strip("_-")
    return _TEMPLATE.format(
        name=_scalar(name if name and len(files) == 1 else "model"),
        keys="\n".join(f"    {key}: {value}" for key, value in keys.items()),
        **{key: _scalar(value) for key, value in given.targets.items()},
    )

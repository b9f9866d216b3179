"""The YAML that `init` writes: a new config, or one more layer in a config that exists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from pytest_shipgate.cli.init_options import TARGETS, InitOptions, Value
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.files import relative_name
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.text import natural_key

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

"""Command-line options that stand for the keys of a layer, and their conversion to config text and to a `Source`."""

from __future__ import annotations

import argparse
import csv
import io
import os
import re
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

import yaml

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.config.settings import Layer
from pytest_shipgate.config.source import Source
from pytest_shipgate.errors import ConfigError, ShipgateError
from pytest_shipgate.files import relative_name
from pytest_shipgate.text import natural_key

Value = str | tuple[str, ...]
Keys = Mapping[str, Value]  # by a name such as `positive` or `columns.label`
DEFAULT_CONFIG = Path("shipgate.yaml")


class Option(NamedTuple):
    """What an option means, and the placeholder for its value. A switch has none."""

    help: str
    takes: Literal["VALUE", "SHARE", "COLUMN", "FILE", "NAMES", "COLUMN=VALUE", ""] = "VALUE"


TARGETS = {
    "precision": Option("the goal for precision (0.9, unless you give another goal)", "SHARE"),
    "recall": Option("a goal for recall", "SHARE"),
    "fpr": Option("a goal for the false-positive rate", "SHARE"),
    "threshold": Option("a locked threshold, at which the goals are verified"),
    "min_recall": Option("the least recall (in a new config 0.5, unless the goal is recall)", "SHARE"),
    "min_precision": Option("the least precision", "SHARE"),
    "max_fpr": Option("the highest false-positive rate (0.5, if nothing else limits a goal for recall)", "SHARE"),
    "prevalence": Option("the share of production rows that belong to a class", "SHARE"),
}
COLUMNS = {
    "columns.label": Option('the true class, or a pattern such as "{class}_label"', "COLUMN"),
    "columns.score": Option('the score, or a pattern such as "p_{class}" or "conf_{k}"', "COLUMN"),
    "columns.class": Option('the class that a score is for, or a pattern such as "top_{k}"', "COLUMN"),
    "columns.prediction": Option("the predicted class, where there are no scores", "COLUMN"),
    "columns.correct": Option("whether the prediction was right", "COLUMN"),
    "columns.fold": Option("the cross-validation fold", "COLUMN"),
    "columns.id": Option("the sample's id; part several columns with commas", "COLUMN"),
    "columns.truth_id": Option("the id in the truth file, if it has another name there", "COLUMN"),
    "columns.group": Option("what related rows share, such as a patient", "COLUMN"),
    "columns.time": Option("when the row happened", "COLUMN"),
    "columns.count": Option("how many identical rows this one stands for", "COLUMN"),
    "columns.weight": Option("how many production rows this one stands for", "COLUMN"),
}
READING = {
    "truth": Option("a separate file of true classes, or FILE.py::FUNCTION", "FILE"),
    "where": Option("keep only these rows", "COLUMN=VALUE"),
    "positive": Option("the label that one score column scores, or that means right; part several with commas"),
    "class_names": Option("the classes in order, parted by commas, or a text file with one a line", "NAMES"),
    "label_separator": Option("what parts several labels in one cell"),
    "unlabelled": Option("labels that mean not known, such as -100", "NAMES"),
    "blank_labels": Option("a blank label means `negative` (not this class), or `skip` (not known)"),
    "blank_scores": Option("a sample without a score is `unscored` (it never fires), or left out by `skip`"),
    "lower_is_better": Option("the scores are distances", ""),
    "decide": Option("`argmax` lets only a row's top class fire"),
    "folds": Option("how many folds to make, or `files`"),
    "sampled_by": Option("`label` or `score`: what decided which rows were labelled"),
    "independent_rows": Option("keep groups for folds only", ""),
    "header": Option("the column names of a text file that has none, parted by commas", "NAMES"),
    "truth_header": Option("the column names of a truth file that has none", "NAMES"),
    "separator": Option("what parts the columns of a text file: one character, `tab` or `space`"),
    "encoding": Option("the encoding of text files, if not UTF-8"),
    "sheet": Option("the sheet of a workbook"),
}
OPTIONS = TARGETS | COLUMNS | READING
_LISTS = ("columns.id", "columns.truth_id", "positive", "class_names", "unlabelled", "header", "truth_header")


class LayerOptions(NamedTuple):
    """A layer as it was typed: its score files, and its keys."""

    files: list[str]
    keys: Keys

    def with_keys(self, changes: Mapping[str, Value | None]) -> LayerOptions:
        """Return a copy with some keys changed. None removes one."""
        keys = {**self.keys, **changes}
        return self._replace(keys={key: value for key, value in keys.items() if value is not None})


def add_options(parser: argparse.ArgumentParser, title: str, options: Mapping[str, Option]) -> None:
    """Add a group of options, such as `COLUMNS`, to a command."""
    group = parser.add_argument_group(title)
    for key, (text, takes) in options.items():
        if takes:
            group.add_argument(flag(key), dest=key, metavar=takes, help=text, action="append")
        else:
            group.add_argument(flag(key), dest=key, help=text, action="append_const", const="true")


def read_options(arguments: argparse.Namespace) -> LayerOptions:
    """Collect a command's `files`, and those of the options that it has and was given."""
    keys = {key: _read_value(key, texts) for key in OPTIONS if (texts := getattr(arguments, key, None))}
    return LayerOptions(arguments.files, keys)


def _read_value(key: str, texts: list[str]) -> Value:
    """Convert what was typed for an option. If it was given twice the last counts, but every `--where` does."""
    if key == "where":
        if not all("=" in condition for condition in texts):
            raise ShipgateError("--where takes COLUMN=VALUE, such as --where split=test.")
        return tuple(texts)
    text = texts[-1]
    if key not in _LISTS or "," not in text or (key == "class_names" and os.path.exists(text)):
        return text
    names = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
    return tuple(name.strip() for name in names)


def flag(key: str) -> str:
    """Return the option that stands for a key."""
    return "--" + key.removeprefix("columns.").replace("_", "-")


def as_typed(keys: Keys) -> str:
    """Write keys as options for a shell. An empty value becomes the option's placeholder.

    >>> as_typed({"columns.label": "is it", "unlabelled": ("-1", "?"), "positive": ""})
    "--label 'is it' '--unlabelled=-1,?' --positive VALUE"
    """
    words = []
    for key, value in keys.items():
        if key == "where" and not isinstance(value, str):
            texts = list(value)
        elif key in _LISTS and value:
            line = io.StringIO()
            csv.writer(line, lineterminator="").writerow([value] if isinstance(value, str) else value)
            texts = [line.getvalue()]
        else:
            texts = [str(value)]
        for text in texts:
            if not OPTIONS[key].takes:
                words.append(flag(key))
            elif text.startswith("-"):
                words.append(f"{flag(key)}={text}")
            else:
                words += [flag(key), text or OPTIONS[key].takes]
    return shlex.join(words)


def source_of(options: LayerOptions) -> Source:
    """Convert options to a `Source`, checked as the keys of a config are. Paths start from the current folder.

    >>> source_of(LayerOptions(["s.csv"], {"columns.label": "gold", "where": ("split=test",)})).where
    {'split': 'test'}
    """
    # A layer cannot be parsed without a goal, though its source does not depend on one.
    lines = ["layers:", "  typed:", "    precision: 0.9", *(f"    {line}" for line in source_lines(options, Path()))]
    return parse_unsaved("\n".join(lines), "typed").source


def parse_unsaved(text: str, name: str) -> Layer:
    """Parse one layer of a config that was made from options. Errors name no line, since nobody has seen the text."""
    try:
        return parse_config(text.encode(), DEFAULT_CONFIG.absolute(), "options").layers[name]
    except ConfigError as error:
        raise ConfigError(re.sub(r"^options:[0-9]+: ", "", str(error))) from None


def source_lines(options: LayerOptions, folder: Path) -> list[str]:
    """Write the files, and all keys but the targets, as the lines of a layer in a config in `folder`."""

    def located(file: str) -> str:
        relative = relative_name(Path(file), folder)
        return "./fixture" if relative == "fixture" else relative

    # A shell puts 10 before 2, and a glob of truth files, which these pair with, does not.
    files = sorted(options.files, key=natural_key) if "*" in options.keys.get("truth", "") else options.files
    lines = [f"scores: {as_yaml(located(files[0]) if len(files) == 1 else tuple(map(located, files)))}"]
    columns = []
    for key, value in options.keys.items():
        if key in COLUMNS:
            columns.append((key.removeprefix("columns."), value))
        elif key == "where":
            lines.append(f"where: {_as_mapping(condition.partition('=')[::2] for condition in value)}")
        elif key in ("truth", "class_names") and isinstance(value, str):
            lines.append(f"{key}: {as_yaml(located(value))}")
        elif key not in TARGETS:
            lines.append(f"{key}: {as_yaml(value)}")
    return [*lines, f"columns: {_as_mapping(columns)}"] if columns else lines


def _as_mapping(pairs: Iterable[tuple[str, Value]]) -> str:
    """Write pairs as a YAML mapping on one line."""
    return "{" + ", ".join(f"{as_yaml(name)}: {as_yaml(value)}" for name, value in dict(pairs).items()) + "}"


def as_yaml(value: Value) -> str:
    """Write a text or a list of texts as YAML on one line, with quotes only where they are needed."""
    if not isinstance(value, str):
        return f"[{', '.join(map(as_yaml, value))}]"
    if re.fullmatch(r"-?\w[\w./-]*", value, re.ASCII):
        return value
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 30).strip()

"""The options of `init`, and the search from a file that it cannot read to a command that can."""

from __future__ import annotations

import argparse
import csv
import io
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from pytest_shipgate.config.settings import ROLES
from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import ConfigError, DataError, Fix, ShipgateError
from pytest_shipgate.text import listed

Value = str | tuple[str, ...]
DEFAULT_CONFIG = Path("shipgate.yaml")


class Option(NamedTuple):
    help: str
    takes: Literal["VALUE", "SHARE", "COLUMN", "FILE", "NAMES", "COLUMN=VALUE", ""] = "VALUE"  # "": a switch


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
_COLUMNS = {
    "label": 'the true class, or a pattern such as "{class}_label"',
    "score": 'the score, or a pattern such as "p_{class}" or "conf_{k}"',
    "class": 'the class that a score is for, or a pattern such as "top_{k}"',
    "prediction": "the predicted class, where there are no scores",
    "correct": "whether the prediction was right",
    "fold": "the cross-validation fold",
    "id": "the sample's id; part several columns with commas",
    "group": "what related rows share, such as a patient",
    "count": "how many identical rows this one stands for",
    "weight": "how many production rows this one stands for",
}
_READING = {
    "truth": Option("a separate file of true classes", "FILE"),
    "where": Option("keep only these rows", "COLUMN=VALUE"),
    "positive": Option("the label that a single score column scores"),
    "class_names": Option("the classes in order, parted by commas, or a text file with one a line", "NAMES"),
    "label_separator": Option("what parts several labels in one cell"),
    "unlabelled": Option("labels that mean not known, such as -100", "NAMES"),
    "blank_labels": Option("`skip` leaves out rows without a label"),
    "blank_scores": Option("`unscored` lets a blank score never fire"),
    "lower_is_better": Option("the scores are distances", ""),
    "decide": Option("`argmax` lets only a row's top class fire"),
    "folds": Option("how many folds to make, or `files`"),
    "sampled_by": Option("`label` or `score`: what decided which rows were labelled"),
    "independent_rows": Option("keep groups for folds only", ""),
    "header": Option("the column names of a text file that has none, parted by commas", "NAMES"),
    "truth_header": Option("the same for the truth file", "NAMES"),
    "separator": Option("of a text file: one character, `tab` or `space`"),
    "encoding": Option("of text files, if not UTF-8"),
    "sheet": Option("of a workbook"),
}
_GROUPS = {
    "targets": TARGETS,
    "columns, where their names do not tell": {f"columns.{role}": Option(_COLUMNS[role], "COLUMN") for role in ROLES},
    "reading": _READING,
}
OPTIONS = {key: option for group in _GROUPS.values() for key, option in group.items()}


class InitOptions(NamedTuple):
    files: list[str]
    config: Path
    keys: Mapping[str, Value]  # such as `positive` or `columns.label`; "" is a value that the user has yet to fill in

    def changed(self, changes: Mapping[str, Value | None]) -> InitOptions:
        """None removes a key. A condition is added to those of `where`."""
        keys = {**self.keys, **changes}
        if isinstance(condition := changes.get("where"), str):
            keys["where"] = (*self.keys.get("where", ()), condition)
        return self._replace(keys={key: value for key, value in keys.items() if value is not None})

    @property
    def command(self) -> str:
        words = ["pytest-shipgate", "init", *(f"./{file}" if file[:1] == "-" else file for file in self.files)]
        if self.config != DEFAULT_CONFIG:
            words += ["--config", str(self.config)]
        for key, value in self.keys.items():
            for text in value if key == "where" else [typed(value)]:
                words += _words(key, text)
        return shlex.join(words)


def _words(key: str, text: str) -> list[str]:
    if not OPTIONS[key].takes:
        return [flag(key)]
    return [f"{flag(key)}={text}"] if text.startswith("-") else [flag(key), text or OPTIONS[key].takes]


def flag(key: str) -> str:
    return "--" + key.removeprefix("columns.").replace("_", "-")


def typed(value: Value) -> str:
    """As on the command line, where a list is a line of CSV."""
    if isinstance(value, str):
        return value
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(value)
    return line.getvalue()


def add_init_options(init: argparse.ArgumentParser) -> None:
    init.add_argument("files", metavar="FILE", nargs="+", help="score files, a glob or a folder")
    init.add_argument(
        "--config", metavar="PATH", type=Path, default=DEFAULT_CONFIG, help="the config to write or add to"
    )
    for title, options in _GROUPS.items():
        group = init.add_argument_group(title)
        for key, (text, takes) in options.items():
            if takes:
                group.add_argument(flag(key), dest=key, metavar=takes, help=text, action="append")
            else:
                group.add_argument(flag(key), dest=key, help=text, action="append_const", const="true")


def read_init_options(arguments: argparse.Namespace) -> InitOptions:
    keys = {key: _value(key, texts) for key in OPTIONS if (texts := getattr(arguments, key))}
    return InitOptions(arguments.files, arguments.config, keys)


def _value(key: str, texts: list[str]) -> Value:
    """Of an option that was given twice, the last counts, but every `--where` does."""
    text = texts[-1]
    if key == "where":
        if not all("=" in condition for condition in texts):
            raise ShipgateError("--where takes COLUMN=VALUE, such as --where split=test.")
        return tuple(texts)
    is_list = OPTIONS[key].takes == "NAMES" or key == "columns.id"
    if not is_list or "," not in text or (key == "class_names" and os.path.exists(text)):
        return text
    return tuple(name.strip() for name in next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True)))


_MAX_TRIALS = 40  # readings of the file
_MAX_CANDIDATES = 6  # that are tried for one key


class Problem(NamedTuple):
    message: str
    fixes: Sequence[Fix]
    doubt: Doubt | None = None


class Trail(NamedTuple):
    """Where one choice for each problem led."""

    options: InitOptions
    problems: tuple[Problem, ...]
    end: Literal["read", "untried", "refused", "doubted"]

    @property
    def possible(self) -> bool:
        return self.end in ("read", "untried")


def first_doubt(data: Dataset, options: InitOptions) -> Problem | None:
    unsettled = (doubt for doubt in data.doubts if not (doubt.faint or options.keys.keys() & doubt.settled_by))
    return next((Problem(doubt.message, doubt.fixes, doubt) for doubt in unsettled), None)


def hint_lines(options: InitOptions, problem: Problem, read: Callable[[InitOptions], Dataset]) -> list[str]:
    trails = _Search(options, read).mend(options, (problem,), frozenset())
    first = next((trail for trail in trails if trail.possible), None)
    if first is None:
        return [_explained(found) for found in trails[0].problems]
    shared = [found for found in first.problems if all(found in trail.problems for trail in trails)]
    lines = [_explained(found) for found in shared]
    command, choices = _merged(first, trails, {fix.key for found in shared for fix in found.fixes})
    unfilled = any("" in ([value] if isinstance(value, str) else value) for value in command.keys.values())
    lines += ["", "Fill in the capitals, and run:" if unfilled else "If that is what the file holds, run:"]
    lines.append(f"  {command.command}")
    if "" in (command.keys.get("header"), command.keys.get("truth_header")):
        lines.append("NAMES are parted by commas, as in id,label,score. Those three names need no further option.")
    return lines + [f"{flag(key)} is one of {listed(map(typed, values), 30)}." for key, values in choices.items()]


class _Search:
    def __init__(self, given: InitOptions, read: Callable[[InitOptions], Dataset]) -> None:
        self.given, self.read, self.trials = given, read, 0

    def mend(self, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]) -> list[Trail]:
        """The trails from the last problem's first fix that leads anywhere. `chosen` keys were set on the way here."""
        fixes = [fix for fix in problems[-1].fixes if fix.key in OPTIONS]
        if not fixes or any(fix.key in chosen for fix in fixes):
            return [Trail(options, problems, "doubted" if problems[-1].doubt else "refused")]
        outcomes = []
        for fix in fixes:
            outcomes.append(self._follow(fix, options, problems, chosen))
            if any(trail.possible for trail in outcomes[-1]):
                # Only a doubt rules a candidate out: one that was refused may be the right column, with a bad cell.
                return [trail for trail in outcomes[-1] if trail.end != "doubted"]
        return outcomes[0]

    def _follow(
        self, fix: Fix, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]
    ) -> list[Trail]:
        trails = []
        # Among many, the user must pick anyway, and two are enough to find the keys that come next.
        tried = _MAX_CANDIDATES if len(fix.candidates) <= _MAX_CANDIDATES else 2
        for rank, value in enumerate(fix.candidates or [""]):
            changed = options.changed({fix.key: value, **fix.along})
            if value == "" or "" in fix.along.values() or rank >= tried or self.trials >= _MAX_TRIALS:
                trails.append(Trail(changed, problems, "untried"))
            else:
                trails += self._try(changed, problems, chosen | {fix.key})
        return trails

    def _try(self, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]) -> list[Trail]:
        self.trials += 1
        try:
            data = self.read(options)
            # What the search chose settles no doubt: only the user can say that a model is perfect.
            problem = first_doubt(data, self.given)
            for _ in data.scores.batches() if problem is None else ():
                pass  # reading them checks them
        except DataError as error:
            problem = Problem(str(error), error.fixes)
        except ConfigError:  # keys that cannot stand together
            return [Trail(options, problems, "refused")]
        if problem is None:
            return [Trail(options, problems, "read")]
        return self.mend(options, (*problems, problem), chosen)


def _merged(first: Trail, trails: list[Trail], asked: set[str]) -> tuple[InitOptions, dict[str, list[Value]]]:
    """The keys that were `asked` for, and those that every possible trail needs. The user picks where they differ."""
    keys: dict[str, Value] = {}
    choices = {}
    for key, value in first.options.keys.items():
        if key in asked or all(key in trail.options.keys for trail in trails if trail.possible):
            values = list(dict.fromkeys(trail.options.keys[key] for trail in trails if key in trail.options.keys))
            keys[key] = value
            if len(values) > 1:
                keys[key] = (*value[:-1], "") if key == "where" else ""
                choices[key] = [found[-1] if key == "where" else found for found in values if found]
    return first.options._replace(keys=keys), choices


def _explained(problem: Problem) -> str:
    sentences = [problem.message]
    offered = (fix for fix in problem.fixes if fix.key in OPTIONS and None not in fix.candidates)
    if flags := dict.fromkeys(flag(fix.key) for fix in offered):
        sentences.append(f"With init, use {', '.join(flags)}.")
    if problem.doubt and problem.doubt.settled_by:
        sentences.append(f"If it was read rightly, name that column yourself with {flag(problem.doubt.settled_by[0])}.")
    elif problem.doubt:
        sentences.append("If it was read rightly, write the config by hand: a run only notes this.")
    return " ".join(sentences)

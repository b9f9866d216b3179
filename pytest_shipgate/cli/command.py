"""The arguments of `pytest-shipgate`, and which command they run."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pytest_shipgate.config.model import ROLES
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.text import printable

_ROLE_HELP = {
    "label": 'the true class, or a pattern such as "{class}_label"',
    "score": 'the score, or a pattern such as "p_{class}"',
    "class": "the predicted class, where each row is one prediction",
    "correct": "whether the prediction was right",
    "fold": "the cross-validation fold",
    "id": "the sample's id",
    "group": "what must stay within one fold, such as a patient",
    "count": "how many identical rows this one stands for",
}
_KEY_HELP = {
    "positive": "the label that a single score column scores",
    "class_names": "a text file that names the classes, one a line",
    "label_separator": "what parts several labels in one cell",
    "folds": "how many folds to make, or `files`",
    "blank_labels": "`skip` leaves out rows without a label",
    "blank_scores": "`unscored` lets a blank score never fire",
    "encoding": "of text files, if not UTF-8",
    "sheet": "of a workbook",
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-shipgate", description="To run the gate, use `pytest --shipgate`.")
    parser.add_argument("--version", action="version", version=version("pytest-shipgate"))
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a first shipgate.yaml for a score file")
    init.add_argument("files", metavar="FILE", nargs="+", help="score files, a glob or a folder")
    init.add_argument("--truth", metavar="FILE", help="a separate file of true classes")
    init.add_argument("--precision", default="0.9", help="the target to write (default 0.9)")
    init.add_argument("--min-recall", default="0.5", help="the least recall to write (default 0.5)")
    init.add_argument("--config", metavar="PATH", type=Path, default="shipgate.yaml", help="where to write it")
    columns = init.add_argument_group("columns, where their names do not tell")
    for role in ROLES:
        columns.add_argument(f"--{role}", metavar="COLUMN", help=_ROLE_HELP[role])
    reading = init.add_argument_group("reading")
    reading.add_argument("--where", metavar="COLUMN=VALUE", action="append", default=[], help="keep only these rows")
    for key, text in _KEY_HELP.items():
        reading.add_argument(f"--{key.replace('_', '-')}", metavar="VALUE", help=text)

    history = commands.add_parser("history", help="recall, precision and threshold at each commit of the baseline")
    history.add_argument("layer", metavar="LAYER", nargs="?")
    history.add_argument("name", metavar="CLASS", nargs="?")
    history.add_argument("--json", action="store_true", help="print JSON")
    history.add_argument("--config", metavar="PATH", type=Path, help="default: the nearest shipgate.yaml")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(_init(arguments) if arguments.command == "init" else _history(arguments))
    except (ShipgateError, OSError) as error:
        print(f"pytest-shipgate: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0


def _init(arguments: argparse.Namespace) -> str:
    from pytest_shipgate.cli.starter import InitOptions, write_starter

    def given(names: Sequence[str]) -> dict[str, str]:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    if not all("=" in condition for condition in arguments.where):
        raise ShipgateError("--where takes COLUMN=VALUE, such as --where split=test.")
    where = dict(condition.split("=", 1) for condition in arguments.where)
    keys = given(["truth", *_KEY_HELP])
    wishes = InitOptions(arguments.files, given(["precision", "min_recall"]), keys, given(ROLES), where)
    return write_starter(arguments.config, wishes, ["truth", "where", *_KEY_HELP])


def _history(arguments: argparse.Namespace) -> str:
    from pytest_shipgate.baseline.timeline import read_history
    from pytest_shipgate.cli.history import history_json, history_lines
    from pytest_shipgate.config.parse import load_config

    nearby = [folder / "shipgate.yaml" for folder in (Path.cwd(), *Path.cwd().parents)]
    path = arguments.config or next(filter(Path.exists, nearby), nearby[0])
    if not path.exists():
        raise ShipgateError(f"There is no {path}. Name the config with --config PATH.")
    history = read_history(load_config(path.absolute(), path.name), arguments.layer, arguments.name)
    return history_json(history) if arguments.json else "\n".join(history_lines(history))

"""The options of `pytest-shipgate init`. The readers are imported only once it runs, so that --help is quick."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from pytest_shipgate.config.model import ROLES
from pytest_shipgate.errors import ShipgateError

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


def add_init_options(init: argparse.ArgumentParser) -> None:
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


def run_init(arguments: argparse.Namespace) -> str:
    from pytest_shipgate.cli.starter import InitOptions, write_starter

    def given(names: Sequence[str]) -> dict[str, str]:
        return {name: value for name in names if (value := getattr(arguments, name)) is not None}

    if not all("=" in condition for condition in arguments.where):
        raise ShipgateError("--where takes COLUMN=VALUE, such as --where split=test.")
    where = dict(condition.split("=", 1) for condition in arguments.where)
    keys = given(["truth", *_KEY_HELP])
    wishes = InitOptions(arguments.files, given(["precision", "min_recall"]), keys, given(ROLES), where)
    return write_starter(arguments.config, wishes)

"""The arguments of `pytest-shipgate`, and which command they run."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pytest_shipgate.cli.init_options import add_init_options, run_init
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.text import printable


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-shipgate", description="To run the gate, use `pytest --shipgate`.")
    parser.add_argument("--version", action="version", version=version("pytest-shipgate"))
    commands = parser.add_subparsers(dest="command", required=True)

    add_init_options(commands.add_parser("init", help="write a first shipgate.yaml for a score file"))

    history = commands.add_parser("history", help="recall, precision and threshold at each commit of the baseline")
    history.add_argument("layer", metavar="LAYER", nargs="?")
    history.add_argument("name", metavar="CLASS", nargs="?")
    history.add_argument("--json", action="store_true", help="print JSON")
    history.add_argument("--config", metavar="PATH", type=Path, help="default: the one that pytest would use")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        print(run_init(arguments) if arguments.command == "init" else _history(arguments))
    except (ShipgateError, OSError) as error:
        print(f"pytest-shipgate: {printable(str(error))}", file=sys.stderr)
        return 1
    except MemoryError:
        print(f"pytest-shipgate: {OUT_OF_MEMORY}", file=sys.stderr)
        return 1
    return 0


def _history(arguments: argparse.Namespace) -> str:
    from pytest_shipgate.baseline.timeline import read_history
    from pytest_shipgate.cli.history import history_json, history_lines
    from pytest_shipgate.runner.locate import find_config

    history = read_history(find_config(arguments.config), arguments.layer, arguments.name)
    return history_json(history) if arguments.json else "\n".join(history_lines(history))

"""The arguments of `pytest-shipgate`, and which command they run."""

from __future__ import annotations

import argparse
import json
import os
import sys
import traceback
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pytest_shipgate.cli.options import COLUMNS, DEFAULT_CONFIG, READING, TARGETS, add_options, read_options
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.functions import calling_once
from pytest_shipgate.text import escape_unprintable_output, printable

_BAD_INPUT = 4  # of an audit, whose status 1 means that a goal is refuted
_NOT_FOR_AUDITS = ("columns.fold", "folds", "decide", "lower_is_better")  # it has no folds, and follows the policy


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pytest-shipgate", description="To run the gate, use `pytest --shipgate`.")
    parser.add_argument("--version", action="version", version=version("pytest-shipgate"))
    commands = parser.add_subparsers(dest="command", required=True)

    init = commands.add_parser("init", help="write a first shipgate.yaml for a score file")
    init.add_argument("files", metavar="FILE", nargs="+", help="score files, a glob, a folder or FILE.py::FUNCTION")
    init.add_argument(
        "--config", metavar="PATH", type=Path, default=DEFAULT_CONFIG, help="the config to write or add to"
    )
    add_options(init, "targets", TARGETS)
    add_options(init, "columns, where their names do not tell", COLUMNS)
    add_options(init, "reading", READING)

    history = commands.add_parser("history", help="recall, precision and threshold at each commit of the baseline")
    history.add_argument("layer", metavar="LAYER", nargs="?")
    history.add_argument("name", metavar="CLASS", nargs="?")
    history.add_argument("--json", action="store_true", help="print JSON")

    rows = commands.add_parser("rows", help="false positives and misses as CSV, the likeliest wrong labels first")
    rows.add_argument("layer", metavar="LAYER")
    rows.add_argument("name", metavar="CLASS", nargs="?")
    rows.add_argument("--before", metavar="FILE", help="an earlier score file; list only rows whose outcome changed")
    rows.add_argument("--show", metavar="COLUMN", action="append", default=[], help="add this column; repeatable")

    compare = commands.add_parser("compare", help="candidates' score files side by side, each paired with the first")
    compare.add_argument("layer", metavar="LAYER")
    compare.add_argument("first", metavar="FILE")
    compare.add_argument("others", metavar="FILE", nargs="+")
    compare.add_argument("--json", action="store_true", help="print JSON")

    audit = commands.add_parser("audit", help="grade a deployed policy on rows from production")
    audit.add_argument("policy", metavar="POLICY", type=Path, help="the policy file that is deployed")
    audit.add_argument("files", metavar="FILE", nargs="+", help="score files, a glob, a folder or FILE.py::FUNCTION")
    audit.add_argument("--layer", metavar="NAME", help="the layer that made the scores, if the policy has several")
    audit.add_argument("--json", action="store_true", help="print JSON")
    reading = {**READING, "prevalence": TARGETS["prevalence"]}
    for title, options in (("columns, where neither their names nor the config tell", COLUMNS), ("reading", reading)):
        add_options(audit, title, {key: option for key, option in options.items() if key not in _NOT_FOR_AUDITS})

    commands.add_parser("schema", help="print the JSON Schema of shipgate.yaml, for an editor")

    for command in (history, rows, compare, audit):
        command.add_argument("--config", metavar="PATH", type=Path, help="default: the one that pytest would use")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. `argv` defaults to the process's arguments."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] != ["audit"]:
        return _run(_parser().parse_args(words), failure=1)
    try:
        return _run(_parser().parse_args(words), failure=_BAD_INPUT)
    except SystemExit as stop:  # argparse has printed the usage
        return _BAD_INPUT if stop.code else 0
    except Exception:  # Python's own status for a crash would read as a refuted goal
        traceback.print_exc()
        return _BAD_INPUT


def _run(arguments: argparse.Namespace, failure: int) -> int:
    """Run a command. `failure` is its exit status for input that it cannot use."""
    escape_unprintable_output()
    commands = {"init": _init, "rows": _rows, "compare": _compare, "history": _history, "schema": _schema}
    status = 0
    try:
        with calling_once():
            if arguments.command == "audit":
                status, text = _audit(arguments)
                print(text)
            else:
                commands[arguments.command](arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ShipgateError, OSError) as error:
        print(f"pytest-shipgate: {printable(str(error))}", file=sys.stderr)
        return failure
    except MemoryError:
        print(f"pytest-shipgate: {OUT_OF_MEMORY}", file=sys.stderr)
        return failure
    return status


# Each command imports its code only when it runs, so that --help is quick.
def _init(arguments: argparse.Namespace) -> None:
    from pytest_shipgate.cli.init import write_starter

    print(write_starter(read_options(arguments), arguments.config))


def _rows(arguments: argparse.Namespace) -> None:
    from pytest_shipgate.cli.rows import write_rows
    from pytest_shipgate.runner.options import find_config

    config = find_config(arguments.config)
    write_rows(config, arguments.layer, arguments.name, arguments.before, arguments.show, sys.stdout)


def _compare(arguments: argparse.Namespace) -> None:
    from pytest_shipgate.cli.compare import compare_json, compare_lines, judge_candidates
    from pytest_shipgate.runner.options import find_config

    candidates = judge_candidates(find_config(arguments.config), arguments.layer, [arguments.first, *arguments.others])
    print(compare_json(candidates) if arguments.json else "\n".join(compare_lines(candidates)))


def _history(arguments: argparse.Namespace) -> None:
    from pytest_shipgate.baseline.history import read_history
    from pytest_shipgate.cli.history import history_json, history_lines
    from pytest_shipgate.runner.options import find_config

    history = read_history(find_config(arguments.config), arguments.layer, arguments.name)
    print(history_json(history) if arguments.json else "\n".join(history_lines(history)))


def _audit(arguments: argparse.Namespace) -> tuple[int, str]:
    """Return the exit status, and the text to print."""
    from pytest_shipgate.cli.audit import run_audit
    from pytest_shipgate.reports.audit import audit_json, audit_lines

    audit = run_audit(arguments.policy, arguments.layer, read_options(arguments), arguments.config)
    text = audit_json(audit).rstrip() if arguments.json else "\n".join(audit_lines(audit))
    return int(audit.verdict == "refuted"), text


def _schema(_: argparse.Namespace) -> None:
    from pytest_shipgate.config.schema import config_schema

    print(json.dumps(config_schema(), indent=2))

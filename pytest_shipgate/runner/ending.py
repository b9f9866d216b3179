"""The last thing that a gated run does, however it ended: it leaves no file that is greener than its verdict."""

from __future__ import annotations

import sys

import pytest

from pytest_shipgate.runner import junit
from pytest_shipgate.runner.options import Options
from pytest_shipgate.runner.outputs import Outputs
from pytest_shipgate.runner.state import OUTCOME, only_lists, requested


def end_run(config: pytest.Config) -> None:
    outcome = config.stash[OUTCOME]
    # After a usage error or a broken conftest.py, pytest has only its first reading of the flags.
    early = not outcome.prepared and requested(config.known_args_namespace)
    flags = config.known_args_namespace if early else config.option
    if only_lists(flags) or hasattr(config, "workerinput"):
        return
    options = Options(config, flags)
    if not outcome.prepared:
        Outputs(options).remove_old()
    if (path := options.junit) and (path.is_file() or not path.exists()):
        try:
            junit.amend(path, outcome)
        except OSError as error:
            print(f"shipgate: cannot write {path} ({error.strerror}).", file=sys.stderr)

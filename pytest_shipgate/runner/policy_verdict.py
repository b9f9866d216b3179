"""Keeps the verdict in a policy file at `fail` from the start of a run until the whole run has ended green.

The gate's own verdict is not enough: another test may fail, and the run may be interrupted or killed at any point.
Part of this runs before `conftest.py`, which may still want to configure NumPy, so it imports nothing heavy.
"""

from __future__ import annotations

import re
from contextlib import suppress

import pytest

from pytest_shipgate.files import write_atomically
from pytest_shipgate.runner.inputs import may_be_input
from pytest_shipgate.runner.state import config_path, typed_path


def as_failed(policy: str) -> str:
    """Return the text of a policy with a verdict that `load_policy` refuses.

    >>> as_failed('{"format": 1, "verdict": "pass"}')
    '{"format": 1, "verdict": "fail"}'
    """
    return re.sub(r'"verdict"\s*:\s*"pass"', '"verdict": "fail"', policy)


def fail_old_policies(config: pytest.Config) -> None:
    """Mark as failed each policy that this run is to replace, before any of the user's code can crash or hang."""
    flags = config.known_args_namespace
    for flag in flags.shipgate_report or []:
        kind, _, name = flag.partition(":")
        path = typed_path(config, name)
        with suppress(OSError, UnicodeError):  # a path that cannot be written is refused as the session starts
            if kind == "policy" and path.is_file() and not may_be_input(path, config_path(config, flags)):
                old = path.read_text(encoding="utf-8")
                if as_failed(old) != old:
                    write_atomically(path, as_failed(old))

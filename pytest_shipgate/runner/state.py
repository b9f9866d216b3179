"""The flags and state that `plugin` shares with `runner`. Every pytest run loads this, so it imports nothing heavy."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pytest

DEFAULT_CONFIG = "shipgate.yaml"
_GATE_FLAGS = (
    "shipgate",
    "shipgate_config",
    "shipgate_report",
    "shipgate_update",
    "shipgate_adopt",
    "shipgate_against",
    "shipgate_partial",
)
_LISTING_FLAGS = ("help", "version", "markers", "collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow")


@dataclass
class RunState:
    """How far a gated run got. It starts as a failure, and stays one unless the gate passes."""

    old_reports_removed: bool = False
    may_pass: bool = False  # whether the gate allows exit status 0
    failure_reason: str = "The run ended before the gate reached a verdict. See pytest's output."
    suite_properties: list[tuple[str, object]] = field(default_factory=list)  # for JUnit
    passing_policies: dict[Path, str] = field(default_factory=dict)  # their text, to be written if the run ends green
    fail_reports: Callable[[], None] | None = None  # rewrites the reports that say `pass`, if the run turns red late


RUN_STATE = pytest.StashKey[RunState]()  # on the config of a gated run
WAIVED = pytest.StashKey[list[str]]()  # on a test that fed waived failures to the fixture


def gate_requested(flags: Namespace) -> bool:
    """Whether any flag turns the gate on."""
    # An empty value, as from an unset CI variable, must be refused later rather than turn the gate off.
    return any(getattr(flags, name, None) not in (None, False) for name in _GATE_FLAGS)


def only_lists(flags: Namespace) -> bool:
    """Whether pytest only prints a list, as with --collect-only, and runs no test."""
    return any(getattr(flags, name, None) for name in _LISTING_FLAGS)


def typed_path(config: pytest.Config, text: str) -> Path:
    """Resolve a path from the command line against the folder in which pytest was started."""
    return config.invocation_params.dir / os.path.expanduser(text)


def named_config(config: pytest.Config, flag: str | None) -> Path | None:
    """Return the path that --shipgate-config or the ini key gives, if either is set."""
    if flag is not None:
        return typed_path(config, flag)
    if ini := config.getini("shipgate_config"):
        folder = config.inipath.parent if config.inipath else config.rootpath
        return folder / str(ini)
    return None


def config_path(config: pytest.Config, flags: Namespace) -> Path:
    """Return the absolute path of the gate's config."""
    return Path(os.path.abspath(named_config(config, flags.shipgate_config) or config.rootpath / DEFAULT_CONFIG))


def gate_selector(config: pytest.Config, argument: str) -> list[str] | None:
    """Return the layer and class, if any, in an argument that names the gate's config. Return None for any other."""
    path, *names = argument.split("::")
    if os.path.realpath(typed_path(config, path)) == os.path.realpath(config_path(config, config.option)):
        return names
    return None


def is_gate_only(config: pytest.Config) -> bool:
    """Whether every argument names the gate, so that none of the user's own tests will run."""
    return all(gate_selector(config, argument) is not None for argument in config.args)

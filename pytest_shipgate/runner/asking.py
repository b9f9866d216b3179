"""The config for a command of `pytest-shipgate`: the one that pytest would use in this folder."""

from __future__ import annotations

from collections.abc import Generator
from pathlib import Path

import pytest

from pytest_shipgate.config.model import Config
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.runner.locate import DEFAULT_NAME, named_config


def find_config(given: Path | None) -> Config:
    """For a command: its --config, else the one that pytest's settings name here, else the nearest shipgate.yaml."""
    nearby = [folder / DEFAULT_NAME for folder in (Path.cwd(), *Path.cwd().parents)]
    path = given or _ask_pytest() or next(filter(Path.exists, nearby), nearby[0])
    if not path.exists():
        raise ConfigError(f"There is no {path}. Name the config with --config PATH.")
    return load_config(path.absolute(), path.name)


class _Answered(BaseException):
    def __init__(self, path: Path | None) -> None:
        self.path = path


class _Probe:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        """By now pytest has read its settings, and has run none of the user's code."""
        flags = vars(early_config.known_args_namespace)
        loaded = "shipgate_config" in flags  # not where plugins are switched off
        raise _Answered(named_config(early_config, flags["shipgate_config"]) if loaded else None)
        yield


def _ask_pytest() -> Path | None:
    """Only pytest knows which of its half-dozen kinds of settings file counts."""
    try:
        pytest.main(["--collect-only"], plugins=[_Probe()])
    except _Answered as answer:
        return answer.path
    raise ConfigError("pytest cannot read its settings here. Mend them, or name the config with --config PATH.")

"""The `pytest-shipgate` command."""

from pytest_shipgate.cli.command import main

__all__ = ["main"]

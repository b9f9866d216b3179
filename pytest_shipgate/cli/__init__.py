"""The `pytest-shipgate` command."""

from pytest_shipgate.cli.main import main

__all__ = ["main"]

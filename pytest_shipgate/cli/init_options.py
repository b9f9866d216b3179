"""`pytest-shipgate init`, as the command line sees it."""

from __future__ import annotations

import argparse

from pytest_shipgate.cli.init_keys import add_init_options, read_init_options

__all__ = ["add_init_options", "run_init"]


def run_init(arguments: argparse.Namespace) -> str:
    from pytest_shipgate.cli.starter import write_starter  # late, so that --help need not load Polars

    return write_starter(read_init_options(arguments))

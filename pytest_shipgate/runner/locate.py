"""Where pytest's flags and settings say that the config is."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

DEFAULT_NAME = "shipgate.yaml"


def named_config(config: pytest.Config, flag: str | None) -> Path | None:
    """The path that --shipgate-config or the ini key gives."""
    if flag is not None:
        return config.invocation_params.dir / os.path.expanduser(flag)
    if ini := config.getini("shipgate_config"):
        return (config.inipath.parent if config.inipath else config.rootpath) / str(ini)
    return None

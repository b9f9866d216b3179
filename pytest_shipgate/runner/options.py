"""The flags, checked and turned into what a run needs."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

import pytest

from pytest_shipgate.baseline.reference import Reference, load_reference
from pytest_shipgate.config.model import Config
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.text import did_you_mean, quoted

_KINDS = ("json", "md", "html", "policy")


class Options:
    """Everything is read on first use, since an xdist worker needs little of it."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.update: bool = config.getoption("shipgate_update")
        self._requests: list[str] = config.getoption("shipgate_report") or []
        self.partial: bool = config.getoption("shipgate_partial")
        if (flag := config.getoption("shipgate_config")) is not None:
            path = self.typed_path(flag)
        elif ini := config.getini("shipgate_config"):
            path = (config.inipath.parent if config.inipath else config.rootpath) / ini
        else:
            path = config.rootpath / "shipgate.yaml"
        self.path = Path(os.path.abspath(path))
        self.file = relative_name(self.path, config.rootpath)

    def typed_path(self, text: str) -> Path:
        return self._config.invocation_params.dir / os.path.expanduser(text)

    @cached_property
    def gate(self) -> Config:
        return load_config(self.path, self.file)

    @cached_property
    def reference(self) -> Reference | None:
        return load_reference(self.gate, self.update, self._config.getoption("shipgate_against"))

    @cached_property
    def reports(self) -> list[tuple[str, Path]]:
        """Those that are well formed."""
        requests = (request.partition(":") for request in dict.fromkeys(self._requests))
        return [(kind, self.typed_path(path)) for kind, _, path in requests if kind in _KINDS and path]

    def check_reports(self) -> None:
        for request in self._requests:
            kind, _, path = request.partition(":")
            if kind not in _KINDS or not path:
                raise ConfigError(
                    f"--shipgate-report takes KIND:PATH, such as json:gate.json, not {quoted(request)}. "
                    f"The kinds are {', '.join(_KINDS)}.{did_you_mean(kind, _KINDS)}"
                )

    @property
    def needs(self) -> ReportNeeds:
        kinds = {kind for kind, _ in self.reports}
        return ReportNeeds(portable="policy" in kinds, pictures="html" in kinds)


def relative_name(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix() if path.drive == folder.drive else path.as_posix()

"""The flags, checked and turned into what a run needs."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from functools import cached_property
from pathlib import Path

import pytest

from pytest_shipgate.baseline.reference import Reference, load_reference
from pytest_shipgate.config.model import Config
from pytest_shipgate.config.parse import load_config, parse_config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import relative_name
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.runner.adoption import with_baseline_on
from pytest_shipgate.runner.junit import junit_path
from pytest_shipgate.runner.locate import DEFAULT_NAME, named_config
from pytest_shipgate.text import did_you_mean, listed, quoted

_KINDS = ("json", "md", "html", "policy")
GATED = pytest.StashKey["Options"]()  # on the config, when the gate is on


class Options:
    """Everything is read on first use, since an xdist worker needs little of it."""

    def __init__(self, config: pytest.Config, flags: Namespace) -> None:
        self._config, self._flags = config, flags
        self.update: bool = flags.shipgate_update or flags.shipgate_adopt
        self.partial: bool = flags.shipgate_partial
        self.junit = junit_path(config, flags)
        self._requests: list[str] = flags.shipgate_report or []
        path = named_config(config, flags.shipgate_config) or config.rootpath / DEFAULT_NAME
        self.path = Path(os.path.abspath(path))
        self.file = relative_name(self.path, config.rootpath)

    def typed_path(self, text: str) -> Path:
        return self._config.invocation_params.dir / os.path.expanduser(text)

    def typed_arguments(self) -> set[str]:
        """The paths and node ids typed for this run, and not those left in `addopts`."""
        return set(map(str, self._config.invocation_params.args)) & set(self._config.args)

    @cached_property
    def gate(self) -> Config:
        if self.turns_baseline_on and (edited := with_baseline_on(self.path)):
            return parse_config(edited, self.path, self.file)
        return self._as_written

    @cached_property
    def _as_written(self) -> Config:
        return load_config(self.path, self.file)

    @property
    def turns_baseline_on(self) -> bool:
        return bool(self._flags.shipgate_adopt) and self._as_written.baseline is None

    @cached_property
    def reference(self) -> Reference | None:
        return load_reference(self.gate, self.update, self._flags.shipgate_against, self._flags.shipgate_adopt)

    @cached_property
    def reports(self) -> list[tuple[str, Path]]:
        """Those that are well formed."""
        requests = (request.partition(":") for request in dict.fromkeys(self._requests))
        return [(kind, self.typed_path(path)) for kind, _, path in requests if kind in _KINDS and path]

    def check(self) -> None:
        self._check_one_config()
        self._check_reports()

    def _check_one_config(self) -> None:
        """The last flag would win, and the other gate never run. One typed flag may still override `addopts`."""
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--shipgate-config", action="append", default=[])
        typed = parser.parse_known_args(list(map(str, self._config.invocation_params.args)))[0].shipgate_config
        if len(set(typed)) > 1:
            raise ConfigError(
                f"--shipgate-config names {listed(typed)}, and a run has one gate. "
                "Run pytest once for each, or put their layers in one config."
            )

    def _check_reports(self) -> None:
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

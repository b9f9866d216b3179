"""What a run is asked to do: its flags, its config and the baseline that it compares with."""

from __future__ import annotations

import os
import re
from argparse import ArgumentParser, Namespace
from collections.abc import Generator
from functools import cached_property
from pathlib import Path

import pytest

from pytest_shipgate.baseline.reference import Reference, load_reference
from pytest_shipgate.config.parse import load_config, parse_config
from pytest_shipgate.config.settings import Config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import relative_name
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.runner.junit import junit_path
from pytest_shipgate.runner.state import DEFAULT_CONFIG, config_path, named_config, typed_path
from pytest_shipgate.text import did_you_mean, listed, quoted

OPTIONS = pytest.StashKey["Options"]()  # on pytest's config, when the gate is on
_REPORT_KINDS = ("json", "md", "html", "policy")
_COMMENTED_BASELINE = re.compile(rb"^# ?(?=baseline: +\S+\.json *\r?$)", re.MULTILINE)


class Options:
    """The gate's flags and the files that they name. Files are read on first use, since a worker needs few of them."""

    def __init__(self, config: pytest.Config, flags: Namespace) -> None:
        self._config = config
        self._flags = flags
        self._report_flags: list[str] = flags.shipgate_report or []
        self.update: bool = flags.shipgate_update or flags.shipgate_adopt
        self.partial: bool = flags.shipgate_partial
        self.junit = junit_path(config, flags)
        self.path = config_path(config, flags)
        self.file = relative_name(self.path, config.rootpath)  # as messages and node ids name the config

    @cached_property
    def gate(self) -> Config:
        """The gate's config, with the `baseline` key if --shipgate-adopt turns that on."""
        if self.turns_baseline_on and (edited := uncomment_baseline(self.path)):
            return parse_config(edited, self.path, self.file)
        return self._gate_as_written

    @cached_property
    def _gate_as_written(self) -> Config:
        return load_config(self.path, self.file)

    @property
    def turns_baseline_on(self) -> bool:
        """Whether this run adopts a config that has no baseline yet."""
        return bool(self._flags.shipgate_adopt) and self._gate_as_written.baseline is None

    @cached_property
    def reference(self) -> Reference | None:
        """The baseline to compare with, if the config has one."""
        return load_reference(self.gate, self.update, self._flags.shipgate_against, self._flags.shipgate_adopt)

    @cached_property
    def reports(self) -> list[tuple[str, Path]]:
        """The kind and path of each report. Malformed flags are left out here, and refused by `check`."""
        reports = []
        for flag in dict.fromkeys(self._report_flags):
            kind, _, path = flag.partition(":")
            if kind in _REPORT_KINDS and path:
                reports.append((kind, typed_path(self._config, path)))
        return reports

    @property
    def needs(self) -> ReportNeeds:
        """The extra measurements that the reports need."""
        kinds = {kind for kind, _ in self.reports}
        shows_misses = bool(kinds - {"policy"} or os.environ.get("GITHUB_STEP_SUMMARY"))
        return ReportNeeds(portable="policy" in kinds, pictures="html" in kinds, misses=shows_misses)

    def check(self) -> None:
        """Raise ConfigError for flags that cannot be obeyed."""
        self._check_one_config()
        for flag in self._report_flags:
            kind, _, path = flag.partition(":")
            if kind not in _REPORT_KINDS or not path:
                raise ConfigError(
                    f"--shipgate-report takes KIND:PATH, such as json:gate.json, not {quoted(flag)}. "
                    f"The kinds are {', '.join(_REPORT_KINDS)}.{did_you_mean(kind, _REPORT_KINDS)}"
                )

    def _check_one_config(self) -> None:
        """Refuse two typed configs, since only the last would run. One may still override `addopts`."""
        parser = ArgumentParser(add_help=False, allow_abbrev=False)
        parser.add_argument("--shipgate-config", action="append", default=[])
        typed, _ = parser.parse_known_args([str(argument) for argument in self._config.invocation_params.args])
        if len(set(typed.shipgate_config)) > 1:
            raise ConfigError(
                f"--shipgate-config names {listed(typed.shipgate_config)}, and a run has one gate. "
                "Run pytest once for each, or put their layers in one config."
            )


def uncomment_baseline(config: Path) -> bytes | None:
    """Return the config's text with the `baseline` line that `init` wrote as a comment turned on.

    Returns None if the config has no such line, or several.
    """
    edited, count = _COMMENTED_BASELINE.subn(b"", config.read_bytes())
    return edited if count == 1 else None


def usual_config_path() -> Path:
    """Return the config that pytest's settings name, else the nearest one. There may be no such file."""
    return _config_in_pytest_settings() or _nearest_config()


def find_config(given: Path | None) -> Config:
    """Load the config for a command: `given`, else the usual one."""
    path = given or usual_config_path()
    if not path.exists():
        raise ConfigError(f"There is no {path}. Name the config with --config PATH.")
    return load_config(path.absolute(), path.name)


def _nearest_config() -> Path:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / DEFAULT_CONFIG).exists():
            return folder / DEFAULT_CONFIG
    return Path.cwd() / DEFAULT_CONFIG


def _config_in_pytest_settings() -> Path | None:
    """Ask pytest for the config's path, since only pytest knows which of its settings files counts."""
    try:
        pytest.main(["--collect-only"], plugins=[_SettingsProbe()])
    except _SettingsRead as settings:
        return settings.path
    raise ConfigError("pytest cannot read its settings here. Mend them, or name the config with --config PATH.")


class _SettingsRead(BaseException):
    """Stops pytest, and carries the config's path out of it."""

    def __init__(self, path: Path | None) -> None:
        self.path = path


class _SettingsProbe:
    """A plugin that stops pytest after it has read its settings, and before it runs any of the user's code."""

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, None, None]:
        flags = early_config.known_args_namespace
        if not hasattr(flags, "shipgate_config"):  # plugins are switched off
            raise _SettingsRead(None)
        raise _SettingsRead(named_config(early_config, flags.shipgate_config))
        yield  # a wrapper must be a generator

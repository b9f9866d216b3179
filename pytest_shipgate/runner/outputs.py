"""The files that a run writes. None may be left over from an earlier run, and none may replace an input."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timezone
from importlib.util import find_spec
from pathlib import Path

import pytest

from pytest_shipgate.baseline.conflicts import resolved_baseline
from pytest_shipgate.baseline.git import describe_checkout
from pytest_shipgate.baseline.store import baseline_of, dump_baseline
from pytest_shipgate.config.settings import Config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real, write_atomically
from pytest_shipgate.reports.terminal import accepted_lines
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.inputs import is_input, may_be_input
from pytest_shipgate.runner.junit import amend_junit
from pytest_shipgate.runner.options import OPTIONS, Options, uncomment_baseline
from pytest_shipgate.runner.policy_verdict import as_failed
from pytest_shipgate.runner.state import RUN_STATE, RunState, gate_requested, only_lists
from pytest_shipgate.text import printable


class OutputError(Exception):
    """A file that the run was asked for could not be written."""


class Outputs:
    """The reports and the baseline of one run."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self.passing_policies: dict[Path, str] = {}  # written as failed for now, with their text for a green run
        self._modes: dict[Path, int] = {}  # of the removed reports, for the new ones

    def remove_old(self) -> None:
        """Remove the reports of an earlier run, so that a run which dies cannot leave a green one to be uploaded."""
        for _, path in self._options.reports:
            with suppress(OSError):
                if path.is_file() and not self._must_keep(path):
                    self._modes[path] = stat.S_IMODE(path.stat().st_mode)
                    try:
                        real(path).unlink()  # a link stays, and leads to the new report
                    except PermissionError:  # the folder is read-only, but the file may not be
                        os.truncate(path, 0)
        junit = self._options.junit
        if junit and not self._must_keep(junit):
            with suppress(OSError):
                os.truncate(junit, 0)  # pytest writes this one in place

    def _must_keep(self, path: Path) -> bool:
        """Whether the path is an input or the baseline. If the config is broken, whether it may be one."""
        try:
            gate = self._options.gate
        except ConfigError:
            return may_be_input(path, self._options.path)
        if gate.baseline_path and real(path) == real(gate.baseline_path):
            return True
        return is_input(path, gate)

    def check(self) -> None:
        """Raise ConfigError at the start of the run for an output that could not be written at its end."""
        gate = self._options.gate
        if gate.baseline_path and is_input(real(gate.baseline_path), gate):
            raise ConfigError(f"{gate.file}: `baseline` names {gate.baseline}, an input. Give it a path of its own.")
        targets = [real(path) for _, path in self._options.reports]
        for kind, path in self._options.reports:
            target = real(path)
            if self._must_keep(path) or targets.count(target) > 1:
                raise ConfigError(
                    f"--shipgate-report: {path} is also an input of the gate, or another report. Choose another path."
                )
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(target) or not os.path.isdir(target.parent) or not os.access(target.parent, os.W_OK):
                raise ConfigError(f"--shipgate-report: cannot write a file at {path}. Choose another path.")
            if kind == "html" and not (find_spec("jinja2") and find_spec("plotly")):
                raise ConfigError('The HTML report needs the `html` extra. Run: pip install "pytest-shipgate[html]"')

    def write(self, result: GateResult) -> Iterator[str]:
        """Write the baseline and the reports, and yield the lines that tell the user so. It may raise OutputError."""
        if self._options.update:
            yield from self._write_baseline(result)
        for kind, path in self._options.reports:
            if kind == "policy" and not result.complete:
                yield "The policy was not written, since not every class was judged."
                continue
            with _writing(path):
                text = _render(kind, result, self._options.gate)
                if kind == "policy" and result.verdict == "pass":
                    self.passing_policies[path] = text
                    text = as_failed(text)
                write_atomically(path, text, self._modes.get(path))
            yield f"Wrote the {kind} report: {path}"
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            from pytest_shipgate.reports.github import append_summary

            try:
                append_summary(result, Path(summary))
            except OSError as error:  # a container may have the variable without the file; nobody asked for this one
                yield f"The step summary was not written ({error.strerror})."

    def write_again(self, result: GateResult) -> None:
        """Replace the reports that were written, once the run has turned red. One that cannot be is removed."""
        for kind, path in self._options.reports:
            if kind != "policy" and os.path.isfile(path):
                try:
                    write_atomically(path, _render(kind, result, self._options.gate))
                except OSError:
                    with suppress(OSError):
                        real(path).unlink()

    def _write_baseline(self, result: GateResult) -> Iterator[str]:
        gate, reference = self._options.gate, self._options.reference
        if not result.complete:
            yield "The baseline was not written, since not every class was judged."
        elif gate.baseline_path and reference:
            baseline = resolved_baseline(result) if reference.merging else baseline_of(result)
            if baseline is None:
                yield "The baseline was not written, since a drop must first be mended, or waived as `regression`."
                return
            with _writing(gate.baseline_path):
                write_atomically(gate.baseline_path, dump_baseline(baseline))
            if self._options.turns_baseline_on and (edited := uncomment_baseline(gate.path)):
                with _writing(gate.path):
                    write_atomically(gate.path, edited.decode())
                yield f"Turned on `baseline` in {gate.file}. Commit it with {gate.baseline}."
            accepted = list(accepted_lines(reference.stored, baseline, gate))
            yield f"Wrote {gate.baseline}, which accepts:" if accepted else f"{gate.baseline} is unchanged."
            yield from accepted


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Turn a failure to write this file into an OutputError that names it."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if isinstance(error, FileNotFoundError):  # such as an input whose hash the policy holds
            cause += f": {error.filename}"
        raise OutputError(f"cannot write {path} ({cause}), so the run fails.") from None


def _render(kind: str, result: GateResult, gate: Config) -> str:
    from pytest_shipgate.reports.json import render_json
    from pytest_shipgate.reports.markdown import render_markdown
    from pytest_shipgate.reports.policy_file import render_policy

    if kind == "html":
        from pytest_shipgate.reports.html import Run, render_html

        return render_html(result, Run(gate.file, describe_checkout(gate.path.parent), datetime.now(timezone.utc)))
    if kind == "policy":
        return render_policy(result, gate.path)
    if kind == "json":
        return render_json(result)
    return render_markdown(result)


def clean_up(config: pytest.Config) -> None:
    """Remove old reports if the run never got that far, and amend the JUnit file. It runs however the run ended."""
    state = config.stash[RUN_STATE]
    flags = config.option
    if not state.old_reports_removed and gate_requested(config.known_args_namespace):
        # After a usage error or a broken conftest.py, pytest has only its first reading of the flags.
        flags = config.known_args_namespace
    if only_lists(flags) or hasattr(config, "workerinput"):
        return
    options = Options(config, flags)
    if not state.old_reports_removed:
        Outputs(options).remove_old()
    _finish_junit(options.junit, state)


def write_passing_policies(config: pytest.Config) -> int:
    """Give the policies of a green run their verdict of `pass`, and return the run's exit status."""
    state = config.stash[RUN_STATE]
    written = {}
    try:
        for path, text in state.passing_policies.items():
            with _writing(path):
                write_atomically(path, text)
            written[path] = text
    except OutputError as error:
        for path, text in written.items():
            with suppress(OSError):
                write_atomically(path, as_failed(text))
        _fail_late(state, error)
        _finish_junit(config.stash[OPTIONS].junit, state)
        return pytest.ExitCode.TESTS_FAILED
    return pytest.ExitCode.OK


def _finish_junit(path: Path | None, state: RunState) -> None:
    if path is None or (path.exists() and not path.is_file()):  # such as /dev/null
        return
    try:
        with _writing(path):
            amend_junit(path, state)
        state.suite_properties.clear()
    except OutputError as error:
        _fail_late(state, error)


def _fail_late(state: RunState, error: OutputError) -> None:
    """Fail the run after pytest has printed its summary."""
    state.may_pass = False
    state.failure_reason = str(error)
    print(printable(f"shipgate: ERROR: {error}"), file=sys.stderr)

"""The files that a run writes, and the care that none is stale or replaces an input."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from importlib.util import find_spec
from pathlib import Path

from pytest_shipgate.baseline.git import describe_checkout
from pytest_shipgate.baseline.store import baseline_of, dump_baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import real, write_atomically
from pytest_shipgate.reports.accepted import accepted_lines
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.adoption import with_baseline_on
from pytest_shipgate.runner.inputs import is_input, may_be_input
from pytest_shipgate.runner.options import Options


class Outputs:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._modes: dict[Path, int] = {}  # of the removed reports, for the new ones

    def remove_old(self) -> None:
        """Old reports go first, so that a run which dies cannot leave a green one to be uploaded."""
        for _, path in self._options.reports:
            with suppress(OSError):
                if path.is_file() and not self._is_input(path):
                    self._modes[path] = stat.S_IMODE(path.stat().st_mode)
                    real(path).unlink()  # a link stays, and leads to the new report
        if (junit := self._options.junit) and not self._is_input(junit):
            with suppress(OSError):
                os.truncate(junit, 0)  # pytest writes this one in place

    def _is_input(self, path: Path) -> bool:
        try:
            gate = self._options.gate
        except ConfigError:
            return may_be_input(path, self._options.path)
        return is_input(path, gate) or (gate.baseline_path is not None and real(path) == real(gate.baseline_path))

    def check(self) -> None:
        """Refuses at the start what could not be written at the end."""
        gate = self._options.gate
        if gate.baseline_path and is_input(real(gate.baseline_path), gate):
            raise ConfigError(f"{gate.file}: `baseline` names {gate.baseline}, an input. Give it a path of its own.")
        targets = [real(path) for _, path in self._options.reports]
        for kind, path in self._options.reports:
            target = real(path)
            if self._is_input(path) or targets.count(target) > 1:
                raise ConfigError(
                    f"--shipgate-report: {path} is also an input of the gate, or another report. Choose another path."
                )
            with suppress(OSError):
                target.parent.mkdir(parents=True, exist_ok=True)
            taken = path.exists() or target.is_symlink()
            if taken or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
                raise ConfigError(f"--shipgate-report: cannot write a file at {path}. Choose another path.")
            if kind == "html" and not (find_spec("jinja2") and find_spec("plotly")):
                raise ConfigError('The HTML report needs the `html` extra. Run: pip install "pytest-shipgate[html]"')

    def write(self, result: GateResult) -> Iterator[str]:
        """Yields what to tell the user."""
        if self._options.update:
            yield from self._write_baseline(result)
        for kind, path in self._options.reports:
            if kind == "policy" and not result.complete:
                yield "The policy was not written, since not every class was judged."
            else:
                write_atomically(path, _render(kind, result, self._options.gate), self._modes.get(path))
                yield f"Wrote the {kind} report: {path}"
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            from pytest_shipgate.reports.github import append_summary

            try:
                append_summary(result, Path(summary))
            except OSError as error:  # a container may have the variable without the file; nobody asked for this one
                yield f"The step summary was not written ({error.strerror})."

    def _write_baseline(self, result: GateResult) -> Iterator[str]:
        gate, reference = self._options.gate, self._options.reference
        if not result.complete:
            yield "The baseline was not written, since not every class was judged."
        elif gate.baseline_path and reference:
            baseline = baseline_of(result)
            write_atomically(gate.baseline_path, dump_baseline(baseline))
            if self._options.turns_baseline_on and (edited := with_baseline_on(gate.path)):
                write_atomically(gate.path, edited.decode())
                yield f"Turned on `baseline` in {gate.file}. Commit it with {gate.baseline}."
            accepted = list(accepted_lines(reference.stored, baseline, gate))
            yield f"Wrote {gate.baseline}, which accepts:" if accepted else f"{gate.baseline} is unchanged."
            yield from accepted


def _render(kind: str, result: GateResult, gate: Config) -> str:
    from pytest_shipgate.reports import json_report, markdown, policy_file

    if kind == "html":
        from pytest_shipgate.reports.html import Run, render_html

        return render_html(result, Run(gate.file, describe_checkout(gate.path.parent), datetime.now(timezone.utc)))
    if kind == "policy":
        return policy_file.render_policy(result, gate.path)
    return json_report.render_json(result) if kind == "json" else markdown.render_markdown(result)

"""The files that a run writes, and the care that none is stale or replaces an input."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from pytest_shipgate.baseline.store import baseline_of, dump_baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.errors import ConfigError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.reports.terminal import accepted_lines
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.inputs import is_input, may_be_input
from pytest_shipgate.runner.options import Options


def prepare(options: Options) -> None:
    """Old reports go first, so that a run which dies cannot leave a green one to be uploaded."""
    paths = [path for _, path in options.reports]
    try:
        gate = options.gate
    except ConfigError:
        _remove(path for path in paths if not may_be_input(path, options.path))
        raise
    baseline = gate.baseline_path and gate.baseline_path.resolve()
    clashing = [path for path in paths if is_input(path, gate) or path.resolve() == baseline]
    _remove(path for path in paths if path not in clashing)
    options.check_reports()
    if baseline and is_input(baseline, gate):
        raise ConfigError(f"{gate.file}: `baseline` names {gate.baseline}, an input. Give it a path of its own.")
    for kind, path in options.reports:
        if path in clashing or sum(other.resolve() == path.resolve() for other in paths) > 1:
            raise ConfigError(
                f"--shipgate-report: {path} is also an input of the gate, or another report. Choose another path."
            )
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
        if path.exists() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise ConfigError(f"--shipgate-report: cannot write a file at {path}. Choose another path.")
        if kind == "html" and not (find_spec("jinja2") and find_spec("plotly")):
            raise ConfigError('The HTML report needs the `html` extra. Run: pip install "pytest-shipgate[html]"')


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            if path.is_file():
                path.unlink()


def write_outputs(result: GateResult, options: Options) -> Iterator[str]:
    """Yields what to tell the user."""
    gate, reference = options.gate, options.reference
    if options.update and gate.baseline_path and reference:
        if result.complete:
            baseline = baseline_of(result)
            write_atomically(gate.baseline_path, dump_baseline(baseline))
            accepted = list(accepted_lines(reference.stored, baseline))
            yield f"Wrote {gate.baseline}, which accepts:" if accepted else f"{gate.baseline} is unchanged."
            yield from accepted
        else:
            yield "The baseline was not written, since not every class was judged."
    for kind, path in options.reports:
        if kind == "policy" and not result.complete:
            yield "The policy was not written, since not every class was judged."
        else:
            write_atomically(path, _render(kind, result, gate))
            yield f"Wrote the {kind} report: {path}"
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        from pytest_shipgate.reports.github import append_summary

        try:
            append_summary(result, Path(summary))
        except OSError as error:  # a container may have the variable without the file; nobody asked for this one
            yield f"The step summary was not written ({error.strerror})."


def _render(kind: str, result: GateResult, gate: Config) -> str:
    from pytest_shipgate.reports import json_report, markdown, policy_file

    if kind == "html":
        from pytest_shipgate.reports.html import render_html

        return render_html(result)
    if kind == "policy":
        return policy_file.render_policy(result, gate.path)
    return json_report.render_json(result) if kind == "json" else markdown.render_markdown(result)

"""The files that a run writes, and the care that none is stale or replaces an input."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

from pytest_shipgate.baseline.store import baseline_of, dump_baseline
from pytest_shipgate.config.document import MAX_BYTES
from pytest_shipgate.config.model import Config
from pytest_shipgate.errors import ConfigError, DataError
from pytest_shipgate.files import write_atomically
from pytest_shipgate.reports.terminal import accepted_lines
from pytest_shipgate.results import GateResult
from pytest_shipgate.runner.options import Options
from pytest_shipgate.scores.files import find_files


def prepare(options: Options) -> None:
    """Old reports go first, so that a run which dies cannot leave a green one to be uploaded."""
    reports = options.reports
    try:
        gate = options.gate
    except ConfigError:
        _remove_unmentioned([path for _, path in reports], options.path)
        raise
    inputs = set(_inputs(gate))
    if gate.baseline_path and gate.baseline_path.resolve() in inputs:
        raise ConfigError(f"{gate.file}: `baseline` names {gate.baseline}, an input. Give it a path of its own.")
    taken = {*inputs, *([gate.baseline_path.resolve()] if gate.baseline_path else [])}
    for _, path in reports:
        if path.resolve() in taken or any(path.exists() and other.exists() and path.samefile(other) for other in taken):
            raise ConfigError(
                f"--shipgate-report: {path} is also an input of the gate, or another report. Choose another path."
            )
        taken.add(path.resolve())
    for kind, path in reports:
        try:
            if path.exists() and not path.is_file():
                raise OSError(0, "not a regular file")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
        except OSError as error:
            raise ConfigError(
                f"--shipgate-report: cannot write {path} ({error.strerror}). Choose another path."
            ) from None
        if kind == "html" and not (find_spec("jinja2") and find_spec("plotly")):
            raise ConfigError('The HTML report needs the `html` extra. Run: pip install "pytest-shipgate[html]"')


def _inputs(gate: Config) -> Iterator[Path]:
    folder = gate.path.parent
    yield gate.path.resolve()
    for layer in gate.layers.values():
        source = layer.source
        for name in (*source.scores, *source.truth, source.class_names, layer.shipped_policy):
            if isinstance(name, str):
                yield (folder / name).resolve()
                with suppress(DataError):  # the layer reports it
                    yield from ((folder / file).resolve() for file in find_files([name], folder))


def _remove_unmentioned(paths: list[Path], config: Path) -> None:
    """A broken config cannot list its inputs, so spare any file that a word in it could name."""
    text = config.name
    with suppress(OSError), config.open(encoding="utf-8", errors="replace") as file:
        text += " " + file.read(MAX_BYTES)
    patterns = [word for word in re.split(r"[\s,\"'{}/\\]+", text) if "*" in word or "?" in word]
    for path in paths:
        if path.name not in text and not any(fnmatch(path.name, word.strip("[]")) for word in patterns):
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
    from pytest_shipgate.reports import json_report, markdown, policy

    if kind == "html":
        from pytest_shipgate.reports.html import render_html

        return render_html(result)
    if kind == "policy":
        return policy.render_policy(result, gate.path)
    return json_report.render_json(result) if kind == "json" else markdown.render_markdown(result)

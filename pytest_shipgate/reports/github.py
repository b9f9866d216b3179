"""The step summary and the annotations of GitHub Actions, neither of which needs a token."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.reports.markdown import render_markdown
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import printable

_SUMMARY_BYTES = 1 << 20
_MOST_ANNOTATIONS = 10  # a step shows no more


def append_summary(result: GateResult, path: Path) -> None:
    """Add as much of the Markdown report to a step summary as GitHub has room for."""
    used = path.stat().st_size if path.exists() else 0
    if text := render_markdown(result, _SUMMARY_BYTES - used - 2):
        with path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(f"\n\n{text}" if used else text)


def failure_annotations(result: GateResult, file: str) -> list[str]:
    """Mark each failure at its line of the config. `file` is the config's path from the root of the repository."""
    failures = [(layer.line, layer.name, str(layer.error)) for layer in result.layers if layer.broken]
    failures += [(layer.line, layer.name, layer.message()) for layer in result.layers if layer.fails_as_a_whole]
    for layer, one in result.classes():
        if one.status == "fail":
            failures.append((one.line, layer.title(one), layer.message(one)))
    if len(failures) > _MOST_ANNOTATIONS:
        failures, rest = failures[: _MOST_ANNOTATIONS - 1], failures[_MOST_ANNOTATIONS - 1 :]
        line, _, _ = rest[0]
        failures.append((line, "more failures", f"{len(rest):,} more fail. See the summary."))
    return [annotation(file, line, title, message) for line, title, message in failures]


def incomplete_annotation(result: GateResult, file: str) -> str:
    """Mark the config of a run that did not judge every class."""
    return annotation(file, 1, "incomplete", f"The gate did not judge every class: {verdict_counts(result)}.")


def annotation(file: str, line: int, title: str, message: str) -> str:
    """Write the log line that makes GitHub show an error at a line of a file.

    >>> annotation("shipgate.yaml", 4, "a, b", "Under 90%.")
    '::error file=shipgate.yaml,line=4,title=shipgate a%2C b::Under 90%25.'
    """
    title = _escape_property(f"shipgate {printable(title)}")
    return f"::error file={_escape_property(file)},line={line},title={title}::{_escape_message(message)}"


def _escape_message(text: str) -> str:
    """Encode what would end a workflow command."""
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    """Encode what would end a property of a workflow command."""
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")

"""GitHub Actions: the step summary and annotations, neither of which needs a token."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.reports.markdown import render_markdown
from pytest_shipgate.reports.sentences import verdict_counts
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import printable

_SUMMARY_BYTES = 1 << 20
_ANNOTATIONS = 10  # a step shows no more


def append_summary(result: GateResult, path: Path) -> None:
    used = path.stat().st_size if path.exists() else 0
    if text := render_markdown(result, _SUMMARY_BYTES - used - 2):
        with path.open("a", encoding="utf-8", newline="\n") as file:
            file.write("\n\n" * bool(used) + text)


def failure_annotations(result: GateResult, file: str) -> list[str]:
    """`file` is the config, from the root of the repository."""
    found = [(layer.line, layer.name, str(layer.error)) for layer in result.layers if layer.broken]
    found += [(layer.line, layer.name, layer.message()) for layer in result.layers if layer.fails_as_a_whole]
    found += [(c.line, layer.title(c), layer.message(c)) for layer, c in result.classes() if c.status == "fail"]
    if len(found) > _ANNOTATIONS:
        rest = found[_ANNOTATIONS - 1 :]
        found[_ANNOTATIONS - 1 :] = [(rest[0][0], "more failures", f"{len(rest):,} more fail. See the summary.")]
    return [annotation(file, *failure) for failure in found]


def incomplete_annotation(result: GateResult, file: str) -> str:
    return annotation(file, 1, "incomplete", f"The gate did not judge every class: {verdict_counts(result)}.")


def annotation(file: str, line: int, title: str, message: str) -> str:
    properties = f"file={_property(file)},line={line},title={_property(f'shipgate {printable(title)}')}"
    return f"::error {properties}::{_data(message)}"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")

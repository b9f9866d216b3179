"""A layer as a notebook shows it. It needs no extra, and takes the notebook's own styles."""

from __future__ import annotations

from functools import partial
from html import escape

from pytest_shipgate.reports import sentences, tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.reports.typed import as_typed, each_as_typed
from pytest_shipgate.reports.warnings import layer_warnings
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.text import counted

_OPEN_ROWS = 40
_OPEN_MESSAGES = 10


def render_notebook(layer: LayerResult) -> str:
    if not layer.judged:
        parts = [_paragraph(sentences.why_unjudged(layer))]
    else:
        failures = [result for result in layer.classes if result.status == "fail"]
        grids = (
            partial(tables.class_grid, hard_labels=layer.hard_labels),
            tables.shipped_grid,
            tables.change_grid,
            tables.slice_grid,
        )
        parts = [
            _paragraph((f"{layer.name}: " if layer.name else "") + sentences.layer_summary(layer)),
            *(f"<strong>{_paragraph(text)}</strong>" for text in layer_warnings(layer)),
            *(_table(grid(layer.classes)) for grid in grids),
            *map(_paragraph, sentences.layer_notes(layer)),
            _messages(layer, failures[:_OPEN_MESSAGES]),
        ]
        if rest := failures[_OPEN_MESSAGES:]:
            parts.append(_folded(counted(len(rest), "more failure"), _messages(layer, rest)))
    # These classes stop MathJax 2 and 3 from reading $...$ in a name.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{"".join(parts)}</div>'


def _paragraph(text: str) -> str:
    return f"<p>{escape(as_typed(text))}</p>"


def _lines(text: str) -> str:
    return escape(each_as_typed(text.split("\n")))


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>{body}</details>"


def _messages(layer: LayerResult, failures: list[ClassResult]) -> str:
    return "".join(f'<pre style="white-space:pre-wrap">{_lines(layer.message(result))}</pre>' for result in failures)


def _table(grid: Grid) -> str:
    def row(cells: tuple[str, ...], tag: str) -> str:
        return "".join(
            f'<{tag} style="text-align:{"left" if index < grid.words else "right"}">{escape(as_typed(cell))}</{tag}>'
            for index, cell in enumerate(cells)
        )

    def table(rows: list[tuple[str, ...]]) -> str:
        body = "".join(f"<tr>{row(cells, 'td')}</tr>" for cells in rows)
        return f"<table><thead><tr>{row(grid.headings, 'th')}</tr></thead><tbody>{body}</tbody></table>"

    if not grid.rows:
        return ""
    caption, rest = _paragraph(grid.caption) if grid.caption else "", grid.rows[_OPEN_ROWS:]
    more = _folded(counted(len(rest), "more row"), table(rest)) if rest else ""
    return caption + table(grid.rows[:_OPEN_ROWS]) + more

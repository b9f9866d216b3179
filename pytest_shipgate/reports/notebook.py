"""A layer as a notebook shows it. Unlike the HTML report, it needs no extra, and takes the notebook's own styles."""

from __future__ import annotations

from html import escape

from pytest_shipgate.reports.blocks import layer_block
from pytest_shipgate.reports.sentences import as_typed, layer_warnings
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.results import LayerResult
from pytest_shipgate.text import counted

_OPEN_ROWS = 40
_OPEN_MESSAGES = 10


def render_notebook(result: LayerResult) -> str:
    """Lay out a layer's block as a fragment of HTML."""
    layer = layer_block(result)
    if result.judged:
        parts = [_paragraph(f"{layer.name}: {layer.summary}" if layer.name else layer.summary)]
        parts += [f"<strong>{_paragraph(text)}</strong>" for text in layer_warnings(result)]
        parts += [_table(listing.table()) for listing in layer.listings]
        parts += [_paragraph(note.text) for note in layer.notes]
        messages = [_message(result.message(failure)) for failure in layer.failures("open")]
        parts += messages[:_OPEN_MESSAGES]
        if rest := messages[_OPEN_MESSAGES:]:
            parts.append(_folded(counted(len(rest), "more failure"), "".join(rest)))
    else:
        parts = [_paragraph(layer.summary)]
    # These classes stop MathJax 2 and 3 from reading $...$ in a name.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="white-space:pre-wrap">{"".join(parts)}</div>'


def _paragraph(text: str) -> str:
    """Lay out text as a paragraph."""
    return f"<p>{escape(as_typed(text))}</p>"


def _message(message: str) -> str:
    """Lay out a failure's message, line by line."""
    text = "\n".join(as_typed(line) for line in message.split("\n"))
    return f'<pre style="white-space:pre-wrap">{escape(text)}</pre>'


def _folded(summary: str, body: str) -> str:
    """Hide HTML behind a line that opens it."""
    return f"<details><summary>{summary}</summary>{body}</details>"


def _table(table: Table) -> str:
    """Lay out a table. The end of a long one is folded away."""
    if not table.rows:
        return ""
    html = _paragraph(table.caption) if table.caption else ""
    html += _rows(table, table.rows[:_OPEN_ROWS])
    if rest := table.rows[_OPEN_ROWS:]:
        html += _folded(counted(len(rest), "more row"), _rows(table, rest))
    return html


def _rows(table: Table, rows: list[tuple[str, ...]]) -> str:
    """Lay out some rows of a table under its headings."""
    body = "".join(_row(row, "td", table.words) for row in rows)
    return f"<table><thead>{_row(table.headings, 'th', table.words)}</thead><tbody>{body}</tbody></table>"


def _row(cells: tuple[str, ...], tag: str, words: int) -> str:
    """Lay out one row, with its words to the left and its figures to the right."""
    html = ""
    for index, cell in enumerate(cells):
        side = "left" if index < words else "right"
        html += f'<{tag} style="text-align:{side}">{escape(as_typed(cell))}</{tag}>'
    return f"<tr>{html}</tr>"

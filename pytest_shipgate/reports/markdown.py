"""The pull-request summary."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_shipgate.config.parse import LAYER_KEYS
from pytest_shipgate.reports import sentences, tables
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import counted, printable

_ROWS_PER_BLOCK = 500
_CUT = "\n\n**This summary is cut to fit.** The `md` and `html` reports hold all of it.\n"
# Markup, and what GitHub turns into a link, an emoji or mathematics.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.|^[-+=]")
_OUR_CODE = re.compile(f"(`(?:{'|'.join((*LAYER_KEYS, 'pytest --shipgate-update'))})`)")


def escaped(text: str) -> str:
    """Character references, which read the same in a table, in a paragraph and inside HTML."""
    names = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return _SPECIAL.sub(lambda match: names.get(match[0]) or f"&#{ord(match[0])};", printable(text))


def _prose(text: str) -> str:
    return "".join(part if index % 2 else escaped(part) for index, part in enumerate(_OUR_CODE.split(text)))


def render_markdown(result: GateResult, limit: int | None = None) -> str:
    """Within `limit` bytes, by leaving out whole blocks from the end. What matters most comes first."""
    blocks: list[str] = []
    room = None if limit is None else limit - len(_CUT)
    for block in _blocks(result):
        if room is not None and (room := room - len(block.encode()) - 2) < 0:
            return "\n\n".join(blocks) + _CUT if blocks else ""
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(result: GateResult) -> Iterator[str]:
    yield f"## shipgate: {result.verdict.upper()}\n\n{sentences.verdict_counts(result)}."
    if items := sentences.review_items(result):
        yield f"### For the reviewer, since {escaped(result.against or '')}"
        yield _bullets(items)
    yield from map(_prose, sentences.run_notes(result))
    for layer in result.layers:
        yield from _attention(layer)
    for layer in result.layers:
        if layer.classes or layer.not_judged:
            yield from _details(layer)


def _attention(layer: LayerResult) -> Iterator[str]:
    troubled = [result for result in layer.classes if result.findings]
    changed = [result for result in layer.classes if result.change and result.change.state != "same"]
    if troubled or changed or not layer.judged:
        yield f"### {escaped(layer.name)}"
    if not layer.judged:
        yield _prose(sentences.why_unjudged(layer))
    yield from _tables(tables.class_grid(troubled, layer.hard_labels))
    yield from _tables(tables.change_grid(changed))
    for result in troubled:
        if result.status == "fail":
            first, *rest = layer.message(result).split("\n")
            yield f"**{_prose(first)}**\n\n{_bullets(rest)}"
        elif result.waiver:
            yield f"Waived: {escaped(result.name)}, since {escaped(result.waiver.reason)}"


def _details(layer: LayerResult) -> Iterator[str]:
    passing = [result for result in layer.classes if result.status == "pass"]
    steady = [result for result in layer.classes if result.change and result.change.state == "same"]
    grids = (
        tables.class_grid(passing, layer.hard_labels),
        tables.change_grid(steady),
        tables.shipped_grid(layer.classes),
        tables.slice_grid(layer.classes),
    )
    notes = _bullets([sentences.layer_summary(layer), *sentences.layer_notes(layer)])
    body = "\n\n".join([*(table for grid in grids for table in _tables(grid)), notes])
    summary = f"{escaped(layer.name)}: {counted(len(passing), 'class')} passed"
    yield f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"{'  ' * line.startswith('    ')}- {_unnumbered(_prose(line.strip()))}" for line in lines)


def _unnumbered(text: str) -> str:
    return re.sub(r"^([0-9]+)([.)])", r"\1\\\2", text)


def _tables(grid: Grid) -> Iterator[str]:
    rule = tuple("---" if index < grid.words else "---:" for index in range(len(grid.headings)))
    for start in range(0, len(grid.rows), _ROWS_PER_BLOCK):
        rows = [
            (*map(escaped, row[: grid.words]), *row[grid.words :]) for row in grid.rows[start : start + _ROWS_PER_BLOCK]
        ]
        table = "\n".join(f"| {' | '.join(row)} |" for row in (grid.headings, rule, *rows))
        yield f"{grid.caption}:\n\n{table}" if grid.caption and not start else table

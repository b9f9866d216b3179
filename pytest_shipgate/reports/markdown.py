"""The pull-request summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pytest_shipgate.config.parse import LAYER_KEYS
from pytest_shipgate.reports import cascade, changes, digest, sentences, tables
from pytest_shipgate.reports.goals import goal_note
from pytest_shipgate.reports.tables import Grid
from pytest_shipgate.reports.typed import as_typed
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.text import counted

_ROWS_PER_BLOCK = 500

_OPEN_ROWS = 10
_BAR_WIDTH, _SHADES = 20, "█▒░"
_CUT = "\n\n**This summary is cut to fit.** The `md` and `html` reports hold all of it.\n"
# Markup; what GitHub turns into a link, an emoji or mathematics; what a log would obey; and a space that would vanish.
_SPECIAL = re.compile(r"[\\`*\[\]<>|&~#@$]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]*:)|(?<=www)\.|^[-+=]|(?<= ) ")
_NAMED = {"<": "&lt;", ">": "&gt;", "&": "&amp;", " ": "&nbsp;"}
_OUR_CODE = re.compile(f"(`(?:{'|'.join((*LAYER_KEYS, 'pytest --shipgate-(?:update|adopt)'))})`)")


def escaped(text: str) -> str:
    """Character references, which read the same in a table, in a paragraph and inside HTML."""
    return _SPECIAL.sub(lambda match: _NAMED.get(match[0]) or f"&#{ord(match[0])};", as_typed(text))


def _prose(text: str) -> str:
    return "".join(part if index % 2 else escaped(part) for index, part in enumerate(_OUR_CODE.split(text)))


def render_markdown(result: GateResult, limit: int | None = None) -> str:
    """Within `limit` bytes, by leaving out whole blocks from the end. What matters most comes first."""
    blocks: list[str] = []
    room = None if limit is None else limit - len(_CUT)
    for block in filter(None, _blocks(result)):
        if room is not None and (room := room - len(block.encode()) - 2) < 0:
            return "\n\n".join(blocks) + _CUT if blocks else ""
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def _blocks(result: GateResult) -> Iterator[str]:
    yield f"## shipgate: {result.verdict.upper()}\n\n{sentences.verdict_counts(result)}."
    if lines := changes.change_lines(result):
        yield f"### {escaped(changes.since(result))}\n\n{_bullets(lines)}"
    if items := sentences.review_items(result):
        yield f"### For the reviewer, since {escaped(result.against or '')}"
        yield _bullets(items)
    yield from map(_prose, sentences.run_notes(result))
    if many := result.tally["fail"] > digest.MOST_UNGROUPED:
        yield "### What failed"
        yield from map(_reason, digest.reasons(result))
    if stages := cascade.stages(result):
        yield f"### Cascade\n\n{_cascade(stages)}"
    for layer in result.layers:
        yield from _attention(layer, many)
    for layer in result.layers:
        yield from _folded_away(layer, many)


def _reason(reason: digest.Reason) -> str:
    rest = len(reason.classes) - _OPEN_ROWS
    more = f"And {rest:,} more, which are listed under their layers.\n\n" if rest > 0 else ""
    return f"**{_prose(reason.title)}**\n\n{next(_tables(reason.grid(_OPEN_ROWS)))}\n\n{more}{_prose(reason.advice)}"


def _cascade(stages: list[cascade.Stage]) -> str:
    def bar(fates: tuple[int, int, int]) -> str:
        ends = [round(_BAR_WIDTH * sum(fates[:count]) / (sum(fates) or 1)) for count in range(4)]
        return "".join(shade * (ends[index + 1] - ends[index]) for index, shade in enumerate(_SHADES))

    rows = [
        ("→ " * stage.depth + stage.layer.name, stage.way_in, bar(stage.fates), *(f"{n:,}" for n in stage.fates))
        for stage in stages
    ]
    fates = (f"{shade} {fate}" for shade, fate in zip(_SHADES, cascade.FATES, strict=True))
    return "\n\n".join(_tables(Grid(cascade.CAPTION, ("layer", "gets", "positives", *fates), rows, words=3)))


def _in_view(result: ClassResult, many: bool) -> bool:
    """A class that is behind is no news, and many failures have been told by their reasons."""
    return result.status != "pass" and tables.is_notable(result) and not (many and result.status == "fail")


def _moved(result: ClassResult, many: bool) -> bool:
    told = many and result.status == "fail"
    return result.change is not None and result.change.state not in ("same", "new") and not told


def _attention(layer: LayerResult, many: bool) -> Iterator[str]:
    yield f"### {escaped(layer.name)}"
    if not layer.judged:
        yield _prose(sentences.why_unjudged(layer))
        return
    yield _prose(" ".join(filter(None, [goal_note(layer), sentences.serving_note(layer)])))
    if layer.fails_as_a_whole:
        yield _message(layer.message())
    troubled = [result for result in layer.classes if _in_view(result, many)]
    yield from _tables(tables.class_grid(troubled, layer.hard_labels))
    yield from _tables(tables.change_grid([result for result in layer.classes if _moved(result, many)]))
    for result in troubled:
        if result.status == "fail":
            yield _message(layer.message(result))
        elif result.waiver:
            yield f"Waived: {escaped(result.name)}, since {escaped(result.waiver.reason)}"
    yield _prose(sentences.fragile_note(layer))


def _folded_away(layer: LayerResult, many: bool) -> Iterator[str]:
    if not (layer.classes or layer.not_judged):
        return
    rest = [result for result in layer.classes if not _in_view(result, many)]
    failing = [result for result in rest if result.status == "fail"]
    for start in range(0, len(failing), _ROWS_PER_BLOCK // 5):
        some = failing[start : start + _ROWS_PER_BLOCK // 5]
        parts = [*_tables(tables.class_grid(some, layer.hard_labels)), *(_message(layer.message(c)) for c in some)]
        yield _folded(f"{layer.name}: {counted(len(some), 'more failure' if start else 'failure')} in full", parts)
    compared = [result for result in layer.classes if result.change and result.change.state != "new"]
    grids = (
        tables.class_grid([result for result in rest if result.status != "fail"], layer.hard_labels),
        tables.change_grid([result for result in compared if not _moved(result, many)]),
        tables.shipped_grid(layer.classes),
        tables.slice_grid(layer.classes),
    )
    said = (sentences.serving_note(layer), sentences.fragile_note(layer))
    notes = [sentences.layer_summary(layer), *(note for note in sentences.layer_notes(layer) if note not in said)]
    passed, behind = (sum(result.status == status for result in rest) for status in ("pass", "waived"))
    summary = f"{layer.name}: {counted(passed, 'class')} passed" + f", {behind:,} behind" * bool(behind)
    yield _folded(summary, [*(table for grid in grids for table in _tables(grid)), _bullets(notes)])


def _folded(summary: str, parts: Iterable[str]) -> str:
    return "\n\n".join([f"<details><summary>{escaped(summary)}</summary>", *parts, "</details>"])


def _message(message: str) -> str:
    first, *rest = message.split("\n")
    return f"**{_prose(first)}**\n\n{_bullets(rest)}"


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

"""The Markdown report, which is the summary of a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_shipgate.reports.blocks import (
    Block,
    Cascade,
    Changes,
    Failures,
    Headline,
    Layer,
    Reason,
    Section,
    run_blocks,
)
from pytest_shipgate.reports.sentences import Note, as_typed, split_code
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import counted

_ROWS_PER_TABLE = 500
_FAILURES_PER_FOLD = 100
_ROWS_PER_REASON = 25
_BAR_WIDTH, _SHADES = 20, "█▒░"
_CUT = "\n\n**This summary is cut to fit.** The `md` and `html` reports hold all of it.\n"
_SPECIAL = re.compile(
    r"""
      [\\`*\[\]<>|&~\#@$]           # markup, mentions and mathematics
    | (?<![^\W_])_ | _(?![^\W_])    # an underscore that is not inside a word
    | :(?=//|[\w+-]*:)              # a link, an emoji, or a command in a CI log
    | (?<=www)\.                    # a link without a scheme
    | ^[-+=]                        # the start of a list, or the line under a heading
    | (?<=[ ])[ ]                   # a second space, which would vanish
    """,
    re.VERBOSE,
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", " ": "&nbsp;"}


def render_markdown(result: GateResult, limit: int | None = None) -> str:
    """Lay out a run's blocks as Markdown. To stay within `limit` bytes, whole parts are left off the end.

    >>> print(render_markdown(GateResult([], notes=["A *note*."])).splitlines()[-1])
    A &#42;note&#42;.
    """
    kept: list[str] = []
    size = len(_CUT)
    for part in _parts(run_blocks(result)):
        if not part:
            continue
        size += len(part.encode()) + 2
        if limit is not None and size > limit:
            return "\n\n".join(kept) + _CUT if kept else ""
        kept.append(part)
    return "\n\n".join(kept) + "\n"


def _parts(blocks: list[Block]) -> Iterator[str]:
    """Yield the parts between which the report may be cut. All that is folded away comes last."""
    for block in blocks:
        match block:
            case Headline():
                yield f"## shipgate: {block.verdict.upper()}\n\n{block.counts}."
            case Changes() | Section():
                yield f"### {escape(block.title)}\n\n{_bullets(block.items)}"
            case Note():
                yield _paragraph(block.text)
            case Failures(grouped=True):  # otherwise each class has its own message, under its layer
                yield "### What failed"
                for reason in block.reasons:
                    yield _reason(reason)
            case Cascade():
                yield f"### Cascade\n\n{_cascade(block)}"
            case Layer():
                yield from _layer_in_view(block)
    for block in blocks:
        if isinstance(block, Layer) and (block.classes.items or block.result.not_judged):
            yield from _grouped_failures(block)
            yield _rest_of_layer(block)


def _reason(reason: Reason) -> str:
    """Lay out a reason with a table of its first classes, and the advice."""
    parts = [f"**{_prose(reason.title)}**", *_tables(reason.table(_ROWS_PER_REASON))]
    if len(reason.classes) > _ROWS_PER_REASON:
        parts.append(f"And {len(reason.classes) - _ROWS_PER_REASON:,} more, which are listed under their layers.")
    return "\n\n".join([*parts, *map(_paragraph, reason.details), _prose(reason.advice(_ROWS_PER_REASON))])


def _cascade(cascade: Cascade) -> str:
    """Lay out a cascade as a table with a bar for each layer."""
    rows = []
    for stage in cascade.stages:
        counts = [f"{count:,}" for count in stage.outcomes]
        rows.append(("→ " * stage.depth + stage.name, stage.source, _bar(stage.outcomes), *counts))
    legend = [f"{shade} {outcome}" for shade, outcome in zip(_SHADES, cascade.outcomes, strict=True)]
    return "\n\n".join(_tables(Table(cascade.caption, ("layer", "gets", "positives", *legend), rows, words=3)))


def _bar(counts: tuple[int, int, int]) -> str:
    """Draw three counts as shares of one bar.

    >>> _bar((70, 20, 10))
    '██████████████▒▒▒▒░░'
    """
    bar, running, total = "", 0, sum(counts) or 1
    for shade, count in zip(_SHADES, counts, strict=True):
        running += count
        bar = bar.ljust(round(_BAR_WIDTH * running / total), shade)
    return bar


def _layer_in_view(layer: Layer) -> Iterator[str]:
    """Lay out what needs attention in a layer."""
    yield f"### {escape(layer.name)}"
    if not layer.result.judged:
        yield _prose(layer.summary)
        return
    yield _prose(f"{layer.brief}. {layer.goals}")
    if layer.result.fails_as_a_whole:
        yield _message(layer.result.message())
    for listing in layer.listings:
        yield from _tables(listing.table("open"))
    for result in layer.failures("open"):
        yield _message(layer.result.message(result))
    for note in layer.notes:
        if note.prominent:
            yield _paragraph(note.text)


def _grouped_failures(layer: Layer) -> Iterator[str]:
    """Fold away the row and the message of each failure that a reason has told."""
    failures = layer.failures("grouped")
    for start in range(0, len(failures), _FAILURES_PER_FOLD):
        batch = failures[start : start + _FAILURES_PER_FOLD]
        parts = _tables(layer.classes.tabulate(batch))
        parts += [_message(layer.result.message(result)) for result in batch]
        yield _folded(f"{layer.name}: {counted(len(batch), 'more failure' if start else 'failure')} in full", parts)


def _rest_of_layer(layer: Layer) -> str:
    """Fold away all the other rows and notes of a layer."""
    parts = _tables(layer.classes.table("folded"))
    for listing in layer.other_listings:
        parts += _tables(listing.table("grouped", "folded"))
    parts += _tables(layer.confusions)
    parts.append(_bullets([layer.summary, *(note.text for note in layer.notes if not note.prominent)]))
    return _folded(f"{layer.name}: {layer.classes.folded_count}", parts)


def _folded(summary: str, parts: list[str]) -> str:
    """Hide parts behind a line that opens them."""
    return "\n\n".join([f"<details><summary>{escape(summary)}</summary>", *parts, "</details>"])


def _message(message: str) -> str:
    """Lay out a failure's message: its first line in bold, and the others as a list."""
    first, *rest = message.split("\n")
    return f"**{_prose(first)}**\n\n{_bullets(rest)}"


def _bullets(lines: list[str]) -> str:
    """Lay out lines as a list, in which a deeply indented line is nested."""
    items = []
    for line in lines:
        indent = "  " if line.startswith("    ") else ""
        items.append(f"{indent}- {_paragraph(line)}")
    return "\n".join(items)


def _tables(table: Table) -> list[str]:
    """Lay out a table. A long one is split, so that a report can be cut between its pieces."""
    rule = ["---" if table.holds_words(index) else "---:" for index in range(len(table.headings))]
    pieces = []
    for start in range(0, len(table.rows), _ROWS_PER_TABLE):
        rows = [list(table.headings), rule]
        for row in table.rows[start : start + _ROWS_PER_TABLE]:
            rows.append([escape(cell) if table.holds_words(index) else cell for index, cell in enumerate(row)])
        pieces.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if pieces and table.caption:
        pieces[0] = f"{table.caption}:\n\n{pieces[0]}"
    return pieces


def _paragraph(text: str) -> str:
    """Escape text that starts a line, where a name such as "1. kick" would start a numbered list."""
    return re.sub(r"^([0-9]+)([.)])", r"\1\\\2", _prose(text.strip()))


def _prose(text: str) -> str:
    """Escape a sentence, but leave our own keys and commands as code."""
    return "".join(f"`{part}`" if index % 2 else escape(part) for index, part in enumerate(split_code(text)))


def escape(text: str) -> str:
    """Keep users' text as text, by character references, which work in a table, a paragraph and HTML alike.

    >>> escape("<b>hi_hat</b> | _x")
    '&lt;b&gt;hi_hat&lt;/b&gt; &#124; &#95;x'
    """
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0]) or f"&#{ord(match[0])};", as_typed(text))

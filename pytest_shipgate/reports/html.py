"""The HTML report: one file that works offline. Its templates, scripts and styles are in the folder `page`."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from html import escape
from typing import NamedTuple
from urllib.parse import urlencode

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pytest_shipgate.reports import tables
from pytest_shipgate.reports.blocks import Block, Failures, Reason, detail_tables, leading_details, run_blocks
from pytest_shipgate.reports.plots import plot_fields, plot_spec, read_asset
from pytest_shipgate.reports.sentences import as_typed, notes_on_class, split_code
from pytest_shipgate.results import STATUSES, ClassResult, GateResult, LayerResult, place_in_reports
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.text import DASH, counted, goal, points
from pytest_shipgate.threshold import safe

_SCRIPTS = ("plots.js", "probe.js", "detail.js", "address.js", "overview.js")
_STYLES = ("report.css", "overview.css", "detail.css", "print.css")
_WORD_COLUMNS = ("class", "layer", "verdict", "failed checks")  # the other columns of the overview hold figures
_VERDICT_TAGS = ("fail", "waived", "behind", "kept", "pass", "fragile", "changed")


class Run(NamedTuple):
    """Which run a report is of."""

    config: str
    commit: str | None  # None outside a repository
    time: datetime


class Cell(NamedTuple):
    """A cell of the overview, with the number by which it is sorted."""

    text: str
    key: float | None = None  # without one, words sort as text and figures go last


class Row(NamedTuple):
    """A class in the overview, which is the table of every class."""

    layer: LayerResult
    result: ClassResult
    cells: dict[str, Cell]  # by heading
    tags: list[str]  # by which the page filters


def render_html(result: GateResult, run: Run | None = None) -> str:
    """Lay out a run's blocks as a page, above a table of every class that opens to show its plots."""
    blocks: defaultdict[str, list[Block]] = defaultdict(list)  # the templates place them by the name of their type
    reasons: list[Reason] = []
    for block in run_blocks(result):
        blocks[type(block).__name__].append(block)
        if isinstance(block, Failures):
            reasons = block.reasons
    rows = _overview(result, reasons)
    environment = _environment()
    render_detail = vars(environment.get_template("macros.html").module)["detail"]
    data = {"spec": plot_spec(), "classes": [_index_entry(row) for row in rows]}
    plotly = _inline_script(get_plotlyjs())
    script = _inline_script("\n".join(read_asset(name) for name in _SCRIPTS))
    return environment.get_template("report.html").render(
        run=run,
        blocks=blocks,
        reasons=reasons,
        rows=rows,
        choices=_filter_choices(rows),
        words=_WORD_COLUMNS,
        policy=_content_security_policy(plotly, script),
        style=Markup("\n".join(read_asset(name) for name in _STYLES)),
        data=Markup(_compact_json(data).replace("<", r"\u003c")),
        details=Markup(" ".join(_packed_detail(row, render_detail) for row in rows)),
        plotly=plotly,
        script=script,
    )


# How text gets into the page


def _environment() -> Environment:
    """Set up Jinja so that all that a template prints is escaped."""
    environment = Environment(
        loader=FunctionLoader(read_asset),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {"prose": _prose, "lines": _lines, "table_row": _table_row}
    environment.globals |= {"counted": counted, "link": _link, "leading_details": leading_details}
    return environment


def _printed(value: object) -> object:
    """Spell out control characters in any plain text that a template prints, before Jinja escapes it."""
    return as_typed(value) if type(value) is str else value


def _prose(text: str) -> Markup:
    """Escape a sentence, and set our keys and commands as code. Other backticks may be part of a name, and stay.

    >>> print(_prose("Raise `precision` for `<b>`."))
    Raise <code>precision</code> for `&lt;b&gt;`.
    """
    parts = map(escape, split_code(as_typed(text)))
    return Markup("".join(f"<code>{part}</code>" if index % 2 else part for index, part in enumerate(parts)))


def _lines(text: str) -> Markup:
    """Escape a message, and make each of its lines a block, which wraps with an indent."""
    return Markup("".join(f"<span>{escape(as_typed(line))}</span>" for line in text.split("\n")))


def _table_row(cells: Sequence[str], tag: str) -> Markup:
    """Lay out a row of a table, which is several times quicker here than by a loop in a template."""
    return Markup("<tr>" + "".join(f"<{tag}>{escape(as_typed(cell), quote=False)}" for cell in cells))


def _compact_json(value: object) -> str:
    """Write JSON without spaces."""
    return json.dumps(value, separators=(",", ":"))


def _packed_detail(row: Row, render_detail: Callable[..., str]) -> str:
    """Compress what a class shows when it is opened. Each is packed alone, so that the page unpacks only those."""
    layer, result = row.layer, row.result
    html = render_detail(layer, result, detail_tables(result, layer), notes_on_class(result, layer))
    fields = {} if layer.hard_labels and not result.locked else plot_fields(result, layer.fold_names)
    return b64encode(zlib.compress(_compact_json({"html": html, "fields": fields}).encode(), 1)).decode()


def _inline_script(script: str) -> Markup:
    """Make a script safe inside its tag. Line ends become what the browser will see, since the hash must match."""
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", script.replace("\r\n", "\n"), flags=re.IGNORECASE))


def _content_security_policy(*scripts: str) -> str:
    """Forbid the network, and any script but these. Plotly needs inline styles, and a blob to save a picture."""
    digests = [b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    hashes = " ".join(f"'sha256-{digest}'" for digest in digests)
    return (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )


# The overview


def _class_key(layer: LayerResult, result: ClassResult) -> str:
    """Name a class in the page's address. The key is made of names, so a link works in the next run's report too."""
    return as_typed(layer.name).replace("%", "%25").replace("/", "%2F") + "/" + as_typed(result.name)


def _link(layer: LayerResult, result: ClassResult) -> str:
    """Give the address that opens a class."""
    return "#" + urlencode({"open": _class_key(layer, result)}, safe="/")


def _index_entry(row: Row) -> dict[str, object]:
    """Give what the page's script finds, filters and sorts a class by."""
    return {
        "key": _class_key(row.layer, row.result),
        "layer": as_typed(row.layer.name),
        "tags": row.tags,
        "values": [cell.key for cell in row.cells.values()],
    }


def _overview(gate: GateResult, reasons: list[Reason]) -> list[Row]:
    """List the classes of all layers, with failures first. Columns that would say nothing are left out."""
    pairs = sorted(gate.classes(), key=lambda pair: place_in_reports(pair[1]))
    results = [result for _, result in pairs]
    rates = tables.rates_in_use(results)
    goal_keys = {str(wanted.key) for result in results for wanted in result.target.goals}
    change_heading = _change_heading(results)
    unused = tables.unused_columns(results, all(layer.hard_labels for layer, _ in pairs))
    if len(gate.layers) == 1:
        unused.add("layer")
    if not any(result.findings for result in results):
        unused.add("failed checks")
    if not any(result.measured.shipped for result in results):
        unused.add("shipped")
    if not any(result.change for result in results):
        unused.add(change_heading)
    reason_numbers: dict[tuple[str, str], int] = {}
    for number, reason in enumerate(reasons, 1):
        reason_numbers |= {(layer.name, result.name): number for layer, result in reason.classes}
    rows = []
    for layer, result in pairs:
        cells = _cells(layer, result, rates, goal_keys) | {change_heading: _change_cell(result)}
        cells = {heading: cell for heading, cell in cells.items() if heading not in unused}
        rows.append(Row(layer, result, cells, _tags(result, reason_numbers.get((layer.name, result.name)))))
    return rows


def _cells(layer: LayerResult, result: ClassResult, rates: list[Rate], goal_keys: set[str]) -> dict[str, Cell]:
    """Give a class's cells: those of the other reports, each with a number to sort by, and a few more."""
    texts = tables.class_cells(result, rates)
    target_heading, target = _target_column(result, goal_keys)
    shipped = result.measured.shipped.threshold if result.measured.shipped else None
    cells = {
        "class": Cell(result.name),
        "layer": Cell(layer.name),
        "verdict": _verdict_cell(result, texts["verdict"]),
        "failed checks": Cell(", ".join(result.failed)),
        target_heading: target,
        "positives": Cell(texts["positives"], result.positives),
        "threshold": _threshold_cell(layer, result, texts["threshold"]),
        "shipped": Cell(safe(shipped), shipped),
    }
    for rate in rates:
        cells[rate.key] = Cell(texts[rate.key], None if texts[rate.key] == DASH else result.held_out.rate(rate))
    cells["tp/fp/fn"] = Cell(texts["tp/fp/fn"], result.held_out.tp)
    cells["fold thresholds"] = Cell(texts["fold thresholds"], min(result.calibration.found_thresholds, default=None))
    return cells


def _verdict_cell(result: ClassResult, verdict: str) -> Cell:
    """Give the verdict. A class that is also behind or fragile says so, and sorts before the others of its verdict."""
    rank = STATUSES.index(result.status)
    if result.behind and verdict != "behind":
        return Cell(f"{verdict}, behind", rank - 0.5)
    if result.fragile:
        return Cell(f"{verdict}, fragile", rank - 0.5)
    return Cell(verdict, float(rank))


def _threshold_cell(layer: LayerResult, result: ClassResult, text: str) -> Cell:
    """Give the threshold, and say if it is locked."""
    if layer.hard_labels or result.threshold is None:
        return Cell(DASH)
    return Cell(f"{text} locked" if result.locked else text, result.threshold)


def _target_column(result: ClassResult, goal_keys: set[str]) -> tuple[str, Cell]:
    """Give the heading and the cell of a class's target. If all classes have one rate, the heading names it."""
    goals = result.target.goals
    level = goals[0].level if goals else None
    if len(goal_keys) == 1:
        return f"{min(goal_keys)} target", Cell(", ".join(goal(wanted.level) for wanted in goals), level)
    return "target", Cell(", ".join(f"{wanted.key} {goal(wanted.level)}" for wanted in goals), level)


def _change_heading(results: list[ClassResult]) -> str:
    """Name the column of changes by the rates that they are measured in."""
    changes = [result.change for result in results if result.change and result.change.drop is not None]
    keys = " or ".join(dict.fromkeys(change.figure.key for change in changes))
    return f"{keys} change".strip()


def _change_cell(result: ClassResult) -> Cell:
    """Give a class's change in points, with its word."""
    change = result.change
    if change is None:
        return Cell(DASH)
    word = tables.change_word(change)
    if change.moved is None:
        return Cell(word or DASH)
    return Cell(f"{points(change.moved)} {word}".strip(), -(change.drop or 0))


def _tags(result: ClassResult, reason_number: int | None) -> list[str]:
    """List the filters that a class passes."""
    tags: list[str] = [result.status]
    if result.behind:
        tags.append("behind")
    if result.kept:
        tags.append("kept")
    if result.fragile:
        tags.append("fragile")
    if result.change and result.change.state != "same":
        tags.append("changed")
    if reason_number:
        tags.append(f"reason-{reason_number}")
    return tags + [f"check-{check}" for check in result.failed]


def _filter_choices(rows: list[Row]) -> dict[str, dict[str, str]]:
    """List what the overview can be narrowed to: for each group of choices, the tags and their labels."""
    counts = Counter(tag for row in rows for tag in row.tags)
    groups = {
        "verdict": {tag: tag for tag in _VERDICT_TAGS if counts[tag]},
        "failed check": {tag: tag.removeprefix("check-") for tag in counts if tag.startswith("check-")},
        "as listed above": {tag: tag.replace("-", " ") for tag in sorted(counts) if tag.startswith("reason-")},
    }
    choices = {}
    for group, labels in groups.items():
        if labels:
            choices[group] = {tag: f"{label} ({counts[tag]:,})" for tag, label in labels.items()}
    return choices

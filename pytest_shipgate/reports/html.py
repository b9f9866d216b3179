"""The HTML report: one file that works offline."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from base64 import b64encode
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pytest_shipgate.reports import cascade, changes, digest, sentences
from pytest_shipgate.reports.goals import goal_note
from pytest_shipgate.reports.page import asset, markup
from pytest_shipgate.reports.page.details import detail_notes, detail_tables
from pytest_shipgate.reports.page.fields import plot_fields
from pytest_shipgate.reports.page.overview import WORDS, Row, choices, class_key, link, overview
from pytest_shipgate.reports.typed import as_typed
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import counted

_SCRIPTS = ("plots.js", "probe.js", "detail.js", "address.js", "overview.js")
_STYLES = ("report.css", "overview.css", "detail.css", "print.css")


class Run(NamedTuple):
    """Which run a report is of."""

    config: str
    commit: str | None  # None outside a repository
    time: datetime


def render_html(result: GateResult, run: Run | None = None) -> str:
    environment = Environment(
        loader=FunctionLoader(asset),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=markup.shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        each.__name__: each for each in (markup.prose, markup.lines, markup.headings, markup.table_rows)
    }
    environment.globals |= {"counted": counted, "link": link, "goal_note": goal_note}
    reasons = digest.reasons(result)
    rows = overview(result, reasons)
    data = {"spec": json.loads(asset("plots.json")), "classes": list(map(_listing, rows))}
    detail = vars(environment.get_template("macros.html").module)["detail"]
    plotly, script = _inlined(get_plotlyjs()), _inlined("\n".join(map(asset, _SCRIPTS)))
    return environment.get_template("report.html").render(
        gate=result,
        run=run,
        since=changes.since(result),
        change_lines=changes.change_lines(result),
        reasons=reasons,
        stages=cascade.stages(result),
        rows=rows,
        choices=choices(rows),
        words=WORDS,
        policy=_policy(plotly, script),
        style=Markup("\n".join(map(asset, _STYLES))),
        data=Markup(_json(data).replace("<", r"\u003c")),
        details=Markup(" ".join(_packed(row, detail) for row in rows)),
        plotly=plotly,
        script=script,
        sentences=sentences,
        cascade=cascade,
    )


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _listing(row: Row) -> dict[str, object]:
    """What the page finds and sorts a class by."""
    return {
        "key": class_key(row.layer, row.result),
        "layer": as_typed(row.layer.name),
        "tags": row.tags,
        "values": [cell.key for cell in row.cells.values()],
    }


def _packed(row: Row, detail: Callable[..., str]) -> str:
    """Deflated class by class, so that the page unpacks only those that are opened."""
    layer, result = row.layer, row.result
    html = detail(layer, result, detail_tables(result, layer), detail_notes(result, layer))
    fields = {} if layer.hard_labels and not result.locked else plot_fields(result, layer.fold_names)
    return b64encode(zlib.compress(_json({"html": html, "fields": fields}).encode(), 1)).decode()


def _inlined(script: str) -> Markup:
    """As the HTML parser will hand it over, since the policy names its hash."""
    return Markup(re.sub(r"<(?=/script|!--)", r"\\x3c", script.replace("\r\n", "\n"), flags=re.IGNORECASE))


def _policy(*scripts: str) -> str:
    """No network, and no script but these. Plotly writes inline styles, and saves a picture through a blob."""
    hashes = " ".join(f"'sha256-{b64encode(hashlib.sha256(script.encode()).digest()).decode()}'" for script in scripts)
    return (
        f"default-src 'none'; script-src {hashes}; style-src 'unsafe-inline'; img-src data: blob:; "
        "base-uri 'none'; form-action 'none'"
    )

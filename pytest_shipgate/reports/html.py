"""The HTML report: one file that works offline."""

from __future__ import annotations

import hashlib
import json
import re
import zlib
from base64 import b64encode
from datetime import datetime
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from pytest_shipgate.reports import sentences
from pytest_shipgate.reports.page import asset
from pytest_shipgate.reports.page.details import detail_grids, detail_notes
from pytest_shipgate.reports.page.fields import Fields, plot_fields
from pytest_shipgate.reports.page.overview import overview
from pytest_shipgate.results import GateResult
from pytest_shipgate.text import counted, printable


class Run(NamedTuple):
    """Which run a report is of."""

    config: str
    commit: str | None  # None outside a repository
    time: datetime


def render_html(result: GateResult, run: Run | None = None) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, finalize=_shown, trim_blocks=True, lstrip_blocks=True
    )
    rows = overview(result)
    data = {
        "spec": json.loads(asset("plots.json")),
        "fields": [_packed(plot_fields(row.result, row.layer.fold_names)) for row in rows],
    }
    plotly, script = _inlined(get_plotlyjs()), _inlined(asset("plots.js") + asset("overview.js"))
    return environment.from_string(asset("report.html")).render(
        gate=result,
        run=run,
        rows=rows,
        policy=_policy(plotly, script),
        style=Markup(asset("report.css")),
        data=Markup(json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")),
        plotly=plotly,
        script=script,
        sentences=sentences,
        counted=counted,
        detail_grids=detail_grids,
        detail_notes=detail_notes,
    )


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _packed(fields: Fields) -> str:
    """Deflated class by class, so that the page unpacks only those that are opened."""
    return b64encode(zlib.compress(json.dumps(fields, separators=(",", ":")).encode())).decode() if fields else ""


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

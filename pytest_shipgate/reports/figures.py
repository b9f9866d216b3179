"""The report's plots as Plotly figures, for `.plot()`."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cache
from itertools import cycle, product
from typing import Any

from pytest_shipgate.reports.page import asset
from pytest_shipgate.reports.page.fields import Fields, label, plot_fields
from pytest_shipgate.results import ClassResult

_PLOT_HEIGHT, _GAP = 250, 90  # pixels
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("solid", "dash", "dot", "dashdot")


def class_figure(result: ClassResult) -> Any:
    """The plots of one class, one above the other."""
    fields = plot_fields(result)
    plots = [_plot(plot, fields) for plot in _spec()["plots"] if plot["needs"] in fields]
    if not plots:
        return _figure([], f"{label(result.name)}: no scores to plot", {"height": _PLOT_HEIGHT})
    height = len(plots) * (_PLOT_HEIGHT + _GAP) - _GAP
    traces: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"height": height + 2 * _GAP, "margin": {"t": _GAP, "b": _GAP}, "annotations": []}
    for index, plot in enumerate(plots):
        n = str(index + 1) if index else ""
        top = height - index * (_PLOT_HEIGHT + _GAP)
        domain = [(top - _PLOT_HEIGHT) / height, top / height]
        traces += [trace | {"xaxis": f"x{n}", "yaxis": f"y{n}", "legend": f"legend{n}"} for trace in plot["traces"]]
        layout[f"xaxis{n}"] = plot["xaxis"] | {"anchor": f"y{n}"}
        layout[f"yaxis{n}"] = plot["yaxis"] | {"anchor": f"x{n}", "domain": domain}
        layout[f"legend{n}"] = {"x": 1.02, "y": domain[1], "yanchor": "top"}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": domain[1], "yanchor": "bottom", "showarrow": False}
        layout["annotations"].append({"text": f"<b>{plot['title']}</b>", **place})
    return _figure(traces, label(result.name), layout)


def overview_figure(results: list[ClassResult]) -> Any:
    """Every class's precision-recall curve, with its operating point."""
    spec, traces = _spec()["plots"][0], []
    wanted = [trace for trace in spec["traces"] if trace["name"] in ("first step", "curve", "operating point")]
    for result, (dash, colour) in zip(results, cycle(product(_DASHES, _OKABE_ITO))):
        fields, name = plot_fields(result) | {"blue": colour, "ink": colour}, label(result.name)
        for trace in _plot(spec | {"traces": wanted}, fields)["traces"]:
            if "line" in trace:
                trace["line"]["dash"] = dash
            if trace["name"] != "first step":
                trace["hovertemplate"] = "<b>%{meta}</b><br>" + trace.get(
                    "hovertemplate", "%{hovertext}<extra></extra>"
                )
            own = {"name": name, "meta": name, "legendgroup": name, "showlegend": trace["name"] == "curve"}
            traces.append(trace | own)
    axes = _plot(spec | {"traces": []}, {})
    layout = {"xaxis": axes["xaxis"], "yaxis": axes["yaxis"], "height": 520, "legend": {"tracegroupgap": 0}}
    return _figure(traces, f"{spec['title']}; a dot is an operating point", layout)


def _figure(traces: list[dict[str, Any]], title: str, layout: dict[str, Any]) -> Any:
    try:
        from plotly.graph_objects import Figure
    except ImportError as error:
        raise ImportError('Plots need the `html` extra. Run: pip install "pytest-shipgate[html]"') from error
    shared = _filled(_spec()["layout"], _spec()["colours"]["light"])
    return Figure(traces, shared | layout | {"title": {"text": title}, "template": "none", "showlegend": True})


@cache
def _spec() -> Any:
    return json.loads(asset("plots.json"))


def _plot(plot: dict[str, Any], fields: Fields) -> dict[str, Any]:
    spec, traces = _spec(), []
    fields = spec["colours"]["light"] | fields
    for trace in plot["traces"]:
        with suppress(KeyError):  # this class has no such mark
            filled = _filled(trace | spec["hover"][trace["hover"]], fields)
            del filled["hover"]
            traces.append(filled)
    axes = {axis: _filled(spec["axis"] | plot[axis], fields) for axis in ("xaxis", "yaxis")}
    return {"title": plot["title"], "traces": traces, **axes}


def _filled(part: Any, fields: Fields) -> Any:
    if isinstance(part, dict):
        return {key: _filled(value, fields) for key, value in part.items()}
    if isinstance(part, str) and part.startswith("$"):
        columns = [fields[name] for name in part[1:].split(",")]
        return columns[0] if len(columns) == 1 else [list(row) for row in zip(*columns, strict=True)]
    return part

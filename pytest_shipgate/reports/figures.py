"""The report's plots as Plotly figures, for `.plot()`."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cache
from itertools import cycle, product
from typing import Any

from pytest_shipgate.reports.page import asset
from pytest_shipgate.reports.page.fields import has_hard_labels, plot_fields
from pytest_shipgate.reports.page.values import Fields, label
from pytest_shipgate.reports.page.view import view_of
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
    """Every class's curve, with its operating point."""
    spec, view, traces = _spec()["plots"][0], view_of(results), []
    wanted = [trace for trace in spec["traces"] if trace["x"] in ("$first_step_x", "$x", "$point_x", "$locked_x")]
    for result, (dash, colour) in zip(results, cycle(product(_DASHES, _OKABE_ITO))):
        fields, name = plot_fields(result, view=view) | {"blue": colour, "ink": colour}, label(result.name)
        for trace in _traces(wanted, fields):
            if "line" in trace:
                trace["line"]["dash"] = dash
            if trace["name"] != "first step":
                trace["hovertemplate"] = "<b>%{meta}</b><br>" + trace.get(
                    "hovertemplate", "%{hovertext}<extra></extra>"
                )
            in_legend = trace["name"] == "curve" or has_hard_labels(result)
            traces.append(trace | {"name": name, "meta": name, "legendgroup": name, "showlegend": in_legend})
    estimated = "estimated " * any(result.held_out.estimated for result in results)
    x, y = (_axis(view.axis(rate, estimated + rate.words), {}) for rate in (view.x, view.y))
    layout = {"xaxis": x, "yaxis": y, "height": 520, "legend": {"tracegroupgap": 0}}
    return _figure(traces, f"{view.title}, on all rows; a dot is an operating point", layout)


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
    axes = {axis: _axis(plot[axis], fields) for axis in ("xaxis", "yaxis")}
    return {"title": _filled(plot["title"], fields), "traces": _traces(plot["traces"], fields), **axes}


def _axis(axis: object, fields: Fields) -> Any:
    return _filled(_spec()["axis"], _spec()["colours"]["light"]) | _filled(axis, fields)


def _traces(described: list[dict[str, Any]], fields: Fields) -> list[dict[str, Any]]:
    spec, traces = _spec(), []
    for trace in described:
        with suppress(KeyError):  # this class has no such mark
            filled = _filled(trace | spec["hover"][trace["hover"]], spec["colours"]["light"] | fields)
            del filled["hover"]
            traces.append(filled)
    return traces


def _filled(part: Any, fields: Fields) -> Any:
    if isinstance(part, dict):
        return {key: _filled(value, fields) for key, value in part.items()}
    if isinstance(part, str) and part.startswith("$"):
        columns = [_filled(fields[name], fields) for name in part[1:].split(",")]
        return columns[0] if len(columns) == 1 else [list(row) for row in zip(*columns, strict=True)]
    return part

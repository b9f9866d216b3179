"""The plots of a class: their data, which the HTML report draws too, and the Plotly figures of `.plot()`.

`page/plots.json` describes each plot once, for this module and `page/plots.js` to fill in. There, "$name" stands for a
field or a colour, and "$a,b" for the rows of two fields. A field may itself be such a name, so that no data is stored
twice. A trace that names an absent field is left out, and so is a plot whose `needs` is absent. Markers on the curve
have size 6 and a thick outline, since Plotly gives the hover to the smaller of two points, and counts a point of a line
as that size.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import cycle, product
from sys import float_info
from typing import Any, NamedTuple

import numpy as np

from pytest_shipgate.checks.advice import describe_goal, describe_rows, format_bound, format_rate
from pytest_shipgate.measurements import Picture
from pytest_shipgate.reports.sentences import as_typed, is_precision_goal
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Rate
from pytest_shipgate.text import counted, figure, goal, listed, percent
from pytest_shipgate.threshold import fires_at, safe

Fields = dict[str, Any]

_SMALL_RATE = 0.001  # a false-positive rate that every ROC curve has room for
_NEARLY_ALL = 0.02  # of the positives missed; fewer could not be read off an axis that starts at 0
_UNDER_ONE_ROW = 0.6  # where the histogram's log axis starts, so that a single row has a bar
_PLOT_HEIGHT, _GAP = 250, 90  # pixels
_OKABE_ITO = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("solid", "dash", "dot", "dashdot")


def read_asset(name: str) -> str:
    """Read a template, script or style sheet from the folder `page`."""
    return (files("pytest_shipgate.reports") / "page" / name).read_text(encoding="utf-8")


@cache
def plot_spec() -> Any:
    """Load the description of the plots."""
    return json.loads(read_asset("plots.json"))


# The axes


class Axes(NamedTuple):
    """The two rates in which a curve is drawn, and their scales."""

    x: Rate
    y: Rate
    roc: bool = False
    zero: float = 0.0  # if set, the rate on x has a log scale, on which this place stands for 0
    least_y: float = 0.0  # where the axis of the rate on y starts

    @property
    def title(self) -> str:
        """The title of the curve's plot."""
        title = f"{self.y.words.capitalize()} against {self.x.words}"
        return f"{title} (ROC)" if self.roc else title

    def rates(self, result: ClassResult) -> list[Rate]:
        """List the rates of the axes, and those that the class is held to."""
        return [rate for rate in RATES.values() if rate in (*result.target.rates, self.x, self.y)]

    def is_log(self, rate: Rate) -> bool:
        """Whether a rate has a log scale."""
        return rate == self.x and self.zero > 0

    def position(self, rate: Rate, share: float | None) -> float | None:
        """Return where a share is drawn, which differs only for 0 on a log scale."""
        return self.zero if share == 0 and self.is_log(rate) else share

    def layout(self, rate: Rate, title: str, start: float = 0.0) -> dict[str, Any]:
        """Describe an axis for a rate, in Plotly's terms. A linear one runs from `start` to 1."""
        if not self.is_log(rate):
            span = [start - 0.03 * (1 - start), 1 + 0.04 * (1 - start)]
            return {"title": {"text": title}, "range": span, "tickformat": ".4~%", "nticks": 7}
        powers = -round(math.log10(self.zero))
        ticks = [10.0**-power for power in range(0, powers, 1 if powers < 8 else 3)]
        return {
            "title": {"text": f"{title} (log scale)".strip()},
            "type": "log",
            "range": [-powers * 1.03, powers * 0.04],
            "tickvals": [*ticks, self.zero],
            "ticktext": [goal(tick) for tick in ticks] + ["0"],
        }


def choose_axes(results: Sequence[ClassResult]) -> Axes:
    """Choose precision against recall if every goal is precision, and otherwise the ROC curve.

    The ROC curve has the false-positive rate on a log scale, where 0.1% can always be read. Under a target of nearly
    all recall, it shows only the top of the recall axis.
    """
    if all(is_precision_goal(result.target.goal) for result in results):
        return Axes(RECALL, PRECISION)
    drawn, recalls = [_SMALL_RATE], []
    for result in results:
        levels = (*result.target.goals, *result.target.limits)
        drawn += [result.held_out.fpr or 0.0, *(wanted.level for wanted in levels if wanted.rate == FPR)]
        if result.measured.picture and FPR in result.measured.picture.rates:
            drawn += result.measured.picture.rates[FPR].tolist()
        recalls += [result.target.recall or 0.0, *(counts.recall or 0.0 for _, counts in _marks(result).values())]
    smallest, most_missed = min(share for share in drawn if share > 0), 1 - min(recalls)
    least_recall = 1 - 10 * most_missed if 0 < most_missed < _NEARLY_ALL else 0.0
    return Axes(FPR, RECALL, roc=True, zero=10.0 ** math.floor(math.log10(smallest / 2)), least_y=least_recall)


# The data, under the names that plots.json uses


def plot_fields(result: ClassResult, fold_names: Sequence[str] = (), axes: Axes | None = None) -> Fields:
    """Gather the data of a class's plots. Give `axes` to draw it among other classes."""
    if _has_hard_labels(result):
        fields = _goal_fields(result) | _period_fields(result)
        return fields | _point_fields(result, axes) if axes else fields
    picture = result.measured.picture
    if picture is None:
        return {}
    axes = axes or choose_axes([result])
    fields = _histogram_fields(result, picture) | _threshold_fields(result) | _fold_fields(result, fold_names, axes)
    if picture.bounds:  # a curve takes both positives and negatives
        fields |= _step_fields(result, picture, axes)
        fields |= _curve_fields(result, picture, axes)
        fields |= _chance_fields(picture, axes)
        fields |= _level_fields(result, axes)
        fields |= _point_fields(result, axes)
    return fields | _period_fields(result)


def _has_hard_labels(result: ClassResult) -> bool:
    """Whether a class was judged on predicted labels, which have no scores."""
    return result.locked and result.target.threshold is None


def _rate_name(rate: Rate, counts: Counts) -> str:
    """Name a rate, and say so if it is an estimate for production."""
    return f"estimated {rate.words}" if counts.estimated else rate.words


def _step_fields(result: ClassResult, picture: Picture, axes: Axes) -> Fields:
    """Give the counts, rates and bounds at each step of the curve, and the template that reads a step out."""
    columns: Fields = {
        "threshold": picture.thresholds.tolist(),
        "tp": picture.tp.tolist(),
        "fp": picture.fp.tolist(),
        "fn": (result.positives - picture.tp).tolist(),
    }
    drawn: Fields = {}

    def add_column(name: str, rate: Rate, shares: Floats) -> str:
        """Store shares as a column, and return the placeholder by which a hover shows it."""
        columns[name] = _round_shares(shares)
        if axes.is_log(rate):
            drawn[f"{name}_drawn"] = [axes.position(rate, share) for share in columns[name]]
        else:
            drawn[f"{name}_drawn"] = f"${name}"
        return f"%{{customdata[{len(columns) - 1}]:.4~p}}"

    lines = [f"score {escape_label('<=' if picture.lower_is_better else '>=')} %{{customdata[0]}}"]
    for rate in axes.rates(result):
        line = f"{_rate_name(rate, result.held_out)} {add_column(rate.key, rate, picture.rates[rate])}"
        if rate in picture.bounds:
            bound = add_column(f"{rate.key}_bound", rate, picture.bounds[rate])
            line += f", at {'most' if rate.lower_is_better else 'least'} {bound}"
        lines.append(line)
    where = "in the sample" if result.held_out.estimated else "on all rows"
    lines.append(where + ": tp %{customdata[1]:,}, fn %{customdata[3]:,}, fp %{customdata[2]:,}")

    start = _first_step_read(result, picture)
    scores = _round_scores(picture.scores, picture)
    scores[start] = float(picture.scores[start])
    return {
        **columns,
        **drawn,
        "score": scores,
        "start": start,
        "columns": "$" + ",".join(columns),
        "reading": "<br>".join(lines) + "<extra></extra>",
    }


def _first_step_read(result: ClassResult, picture: Picture) -> int:
    """Find the step that the page reads out at first: that of the threshold, or else the one closest to the goal."""
    threshold = result.threshold
    if threshold is None and result.advice.diagnosis and result.advice.diagnosis.best:
        threshold = result.advice.diagnosis.best.threshold
    if threshold is None:
        return 0
    fired = picture.scores <= threshold if picture.lower_is_better else picture.scores >= threshold
    return max(int(fired.sum()) - 1, 0)


def _curve_fields(result: ClassResult, picture: Picture, axes: Axes) -> Fields:
    """Give the titles, the axes and the shape of the curve and of the plot by threshold."""
    first_x = axes.position(axes.x, _round_shares(picture.rates[axes.x])[0])
    first_y = axes.position(axes.y, _round_shares(picture.rates[axes.y])[0])
    words = [rate.words for rate in axes.rates(result)]
    subject = " and ".join(words).capitalize() if len(words) < 3 else "Rates"
    return {
        "mode": "lines" if len(picture.scores) > 1 else "markers",
        "curve_title": axes.title,
        "x": f"${axes.x.key}_drawn",
        "y": f"${axes.y.key}_drawn",
        "x_axis": axes.layout(axes.x, _rate_name(axes.x, result.held_out)),
        "y_axis": axes.layout(axes.y, _rate_name(axes.y, result.held_out), axes.least_y),
        # Precision holds over the recall that a step adds, as in average precision. A ROC curve joins its steps.
        "shape": "linear" if axes.roc else "vh",
        "first_step_x": [axes.zero, first_x],
        "first_step_y": [0 if axes.roc else first_y, first_y],
        "rates_title": f"{subject} by threshold",
        "rates_axis": axes.layout(result.target.goal.rate, "estimated rate" if result.held_out.estimated else ""),
    }


def _chance_fields(picture: Picture, axes: Axes) -> Fields:
    """Give the line of a model that fires at random."""
    if not axes.roc:
        share = float(f"{picture.chance:.4g}")
        return {"chance_x": [0, 1], "chance_y": [share, share], "chance_name": f"chance {percent(picture.chance)}"}
    diagonal = _round_shares(axes.zero ** (np.linspace(1, 0, 30) ** 2))  # the log scale bends it, most of all near 1
    return {"chance_x": diagonal, "chance_y": diagonal, "chance_name": "chance"}


def _level_fields(result: ClassResult, axes: Axes) -> Fields:
    """Give a line for each goal, and for each limit on another rate."""
    target = result.target
    several_rates = len({wanted.rate for wanted in (*target.goals, *target.limits)}) > 1
    fields: Fields = {}
    for kind, levels in (("limit", target.limits), ("target", target.goals)):
        for wanted in levels:
            name = f"{wanted.key} {kind} {goal(wanted.level)}" if several_rates else f"{kind} {goal(wanted.level)}"
            line = [axes.position(wanted.rate, wanted.level)] * 2
            fields |= {f"{wanted.key}_level": line, f"{wanted.key}_level_name": name}
            for axis, rate in (("x", axes.x), ("y", axes.y)):
                if rate == wanted.rate:
                    fields |= {f"{axis}_level": line, f"{axis}_level_name": name, "x_span": [axes.zero, 1]}
    return fields


def _marks(result: ClassResult) -> dict[str, tuple[str, Counts]]:
    """Choose the points to mark on the curve, each with its title. All have the figures that the tables give."""
    marks = {}
    if result.locked and result.threshold is not None:
        rule = "" if _has_hard_labels(result) else f"<br>{_rule(result.threshold)}"
        marks["locked"] = (f"operating point{rule}", result.held_out)
    elif result.has_rates:
        marks["point"] = ("operating point, held out at each fold's own threshold", result.held_out)
    elif result.advice.diagnosis and (best := result.advice.diagnosis.best):
        marks["best"] = (f"closest to the target, on all rows<br>{_rule(best.threshold)}", best.counts)
    if (review := result.measured.review) and review.rate and review.figures().recall is not None:
        marks["review"] = ("with review, held out", review.measured.calibration.held_out)
    if shipped := result.measured.shipped:
        marks["shipped"] = (f"shipped, on all rows<br>{_rule(shipped.threshold)}", shipped.counts)
    return marks


def _point_fields(result: ClassResult, axes: Axes) -> Fields:
    """Give the points that are marked on the curve, each with the text of its hover."""
    fields: Fields = {}
    for name, (title, counts) in _marks(result).items():
        x, y = axes.position(axes.x, counts.rate(axes.x)), axes.position(axes.y, counts.rate(axes.y))
        if x is not None and y is not None:
            lines = [title] + [_describe_rate(rate, counts) for rate in axes.rates(result)]
            fields |= {f"{name}_x": [x], f"{name}_y": [y], f"{name}_text": ["<br>".join(lines)]}
    return fields


def _rule(threshold: float) -> str:
    """Give a threshold as a label, such as "score >= 0.6"."""
    return escape_label(fires_at(threshold))


def _describe_rate(rate: Rate, counts: Counts) -> str:
    """Give a rate with its rows, such as "precision 91.1% (41 of 45 right)"."""
    return f"{_rate_name(rate, counts)} {format_rate(rate, counts.rate(rate))} ({describe_rows(rate, counts)})"


def _goal_fields(result: ClassResult) -> Fields:
    """Give each goal beside its measured rate, which hard labels get in place of a curve."""
    texts = []
    for check in result.measured.verified:
        rate = check.goal.rate
        shown = format_bound(rate, check.supports)
        texts.append(
            f"{_describe_rate(rate, result.held_out)}<br>shown: {shown}<br>target: {describe_goal(check.goal)}"
        )
    return {
        "goal_names": [check.goal.rate.words for check in result.measured.verified],
        "goal_levels": [check.goal.level for check in result.measured.verified],
        "goal_rates": [result.held_out.rate(check.goal.rate) for check in result.measured.verified],
        "goal_bounds": [check.supports for check in result.measured.verified],
        "goal_text": texts,
    }


def _period_fields(result: ClassResult) -> Fields:
    """Give the rate of each goal in each quarter of the rows, beside the goal's level."""
    periods = result.measured.periods
    if periods is None or periods.threshold is None:
        return {}
    quarters, words = periods.quarters, " and ".join(wanted.rate.words for wanted in result.target.goals)
    where = "" if _has_hard_labels(result) else f", at {safe(periods.threshold)}"
    fields: Fields = {
        "quarter_title": f"{words.capitalize()} by quarter{where}",
        "quarters": list(range(1, len(quarters) + 1)),
        "quarter_starts": [escape_label(str(quarter.first)).replace("T", "<br>") for quarter in quarters],
    }
    for rate, level in result.target.goals:
        texts = [f"{escape_label(quarter.span)}<br>{_describe_rate(rate, quarter.counts)}" for quarter in quarters]
        fields[f"{rate.key}_by_quarter"] = [quarter.counts.rate(rate) for quarter in quarters]
        fields[f"{rate.key}_quarter_text"] = texts
        fields[f"{rate.key}_quarter_level"] = [level] * len(quarters)
    return fields


def _marked_thresholds(result: ClassResult) -> list[tuple[str, str, float]]:
    """List the thresholds that get a line: the name of its fields, its word in the legend, and its value."""
    marked = []
    if result.threshold is not None:
        marked.append(("point", "locked" if result.locked else "threshold", result.threshold))
    if result.measured.shipped:
        marked.append(("shipped", "shipped", result.measured.shipped.threshold))
    if (review := result.review) and review.threshold is not None and review.threshold != result.threshold:
        marked.append(("review", "review", review.threshold))
    return marked


def _threshold_fields(result: ClassResult) -> Fields:
    """Give the lines of the class's thresholds and of the one in production, and the band that goes to review."""
    fields: Fields = {}
    for name, word, threshold in _marked_thresholds(result):
        fields |= {f"{name}_line": [float(threshold)] * 2, f"{name}_name": f"{word} {safe(threshold)}"}
    if (review := result.review) and review.rate:
        fields["band"] = [*fields["review_line"], *fields["point_line"]]
        fields["band_name"] = f"queue {format_rate(FPR, review.rate)}"
    return fields


def _fold_fields(result: ClassResult, fold_names: Sequence[str], axes: Axes) -> Fields:
    """Give a marker for each fold's threshold. Folds that agree share one."""
    folds_at: dict[float, list[int]] = {}
    for index, threshold in enumerate(result.calibration.fold_thresholds):
        if threshold is not None:
            folds_at.setdefault(threshold, []).append(index)
    if not folds_at:
        return {}
    texts = []
    for threshold, folds in folds_at.items():
        if fold_names:
            whose = f"without fold {listed([fold_names[index] for index in folds], 5)}"
        else:
            whose = f"of {counted(len(folds), 'fold')}"
        texts.append(f"{_rule(threshold)}<br>{escape_label(whose)}")
    positions = [float(threshold) for threshold in folds_at]
    return {"fold_x": positions, "fold_y": [axes.zero] * len(positions), "fold_text": texts}


def _histogram_fields(result: ClassResult, picture: Picture) -> Fields:
    """Give the histogram of the scores, and the score axis that it shares with the plot by threshold."""
    edges = _round_scores(picture.edges, picture)
    lowest, highest = picture.extremes
    width = float(picture.edges[1] - picture.edges[0])
    in_view = [edges[0], edges[-1]] + [float(threshold) for _, _, threshold in _marked_thresholds(result)]
    positives, negatives = picture.positives.tolist(), picture.negatives.tolist()
    top = 1.5 * max(*positives, *negatives, 2)
    steps = (1, 2, 5) if top < 200 else (1,)
    digits = len(str(int(top)))
    remark = _score_remark(picture)
    band = {"row_band": [_UNDER_ONE_ROW, top, top, _UNDER_ONE_ROW]} if result.review else {}
    return band | {
        "score_title": f"score{remark}",
        "threshold_title": f"threshold{remark}",
        "score_range": [max(min(in_view) - width, -float_info.max), min(max(in_view) + width, float_info.max)],
        "bin_start": edges[0] + width / 2,
        "bin_width": width,
        "bin_low": [min(lowest, edges[0]), *edges[1:-1]],
        "bin_high": [*edges[1:-1], max(highest, edges[-1])],
        "positives": positives,
        "negatives": negatives,
        "rows_title": "rows in the sample (log scale)" if result.held_out.estimated else "rows (log scale)",
        "row_span": [_UNDER_ONE_ROW, top],
        "row_range": [round(math.log10(rows), 3) for rows in (_UNDER_ONE_ROW, top)],
        "row_ticks": [step * 10**power for power in range(digits) for step in steps],
    }


def _score_remark(picture: Picture) -> str:
    """Say, for the title of the score axis, whether it runs backwards or leaves out extreme scores."""
    remarks = []
    if picture.lower_is_better:
        remarks.append("lower is better")
    if beyond := [figure(score) for score in picture.extremes if not picture.edges[0] <= score <= picture.edges[-1]]:
        remarks.append(f"a few reach {' and '.join(beyond)}")
    return f" ({'; '.join(remarks)})" if remarks else ""


def escape_label(text: str) -> str:
    """Keep users' text as text in Plotly, which reads tags, entities, %{templates} and $TeX$.

    >>> escape_label("<b>$5")
    '&#60;b&#62;&#36;5'
    """
    return re.sub(r"[<>&%$]", lambda match: f"&#{ord(match[0])};", as_typed(text))


def _round_shares(shares: Floats) -> list[float]:
    """Round to four decimals, or to three digits of a smaller share. Only exactly all or none becomes 1 or 0.

    >>> _round_shares(np.array([0, 0.0000123456, 0.123456, 0.999999, 1]))
    [0.0, 1.23e-05, 0.1235, 0.9999, 1.0]
    """
    decimals = np.maximum(4, 2 - np.floor(np.log10(np.maximum(shares, 1e-18))))
    scale = 10.0**decimals
    rounded: list[float] = np.where(shares < 1, np.minimum(np.rint(shares * scale) / scale, 0.9999), 1).tolist()
    return rounded


def _round_scores(scores: Floats, picture: Picture) -> list[float]:
    """Round scores to a millionth of their axis, which is finer than a screen. They are only drawn, never read."""
    width = float(picture.edges[-1]) - float(picture.edges[0])
    largest = max(abs(score) for score in picture.extremes)
    if 1e-9 < width < 1e9 and largest < 1e9 * width:  # otherwise rounding could overflow
        scores = scores.round(6 - math.floor(math.log10(width)))
    rounded: list[float] = scores.tolist()
    return rounded


# Plotly figures


def class_figure(result: ClassResult) -> Any:
    """Draw the plots of one class, one above the other."""
    fields = plot_fields(result)
    plots = [plot for plot in plot_spec()["plots"] if plot["needs"] in fields]
    if not plots:
        return _figure([], f"{escape_label(result.name)}: no scores to plot", {"height": _PLOT_HEIGHT})
    height = len(plots) * (_PLOT_HEIGHT + _GAP) - _GAP
    traces = []
    layout: dict[str, Any] = {"height": height + 2 * _GAP, "margin": {"t": _GAP, "b": _GAP}, "annotations": []}
    for index, plot in enumerate(plots):
        number = str(index + 1) if index else ""  # Plotly's axes are x, x2, x3
        top_pixel = height - index * (_PLOT_HEIGHT + _GAP)
        bottom, top = (top_pixel - _PLOT_HEIGHT) / height, top_pixel / height
        for trace in _fill_traces(plot["traces"], fields):
            traces.append(trace | {"xaxis": f"x{number}", "yaxis": f"y{number}", "legend": f"legend{number}"})
        layout[f"xaxis{number}"] = _fill_axis(plot["xaxis"], fields) | {"anchor": f"y{number}"}
        layout[f"yaxis{number}"] = _fill_axis(plot["yaxis"], fields) | {"anchor": f"x{number}", "domain": [bottom, top]}
        layout[f"legend{number}"] = {"x": 1.02, "y": top, "yanchor": "top"}
        place = {"xref": "paper", "yref": "paper", "x": 0, "y": top, "yanchor": "bottom", "showarrow": False}
        layout["annotations"].append({"text": f"<b>{_fill(plot['title'], fields)}</b>", **place})
    return _figure(traces, escape_label(result.name), layout)


def overview_figure(results: list[ClassResult]) -> Any:
    """Draw every class's curve in one plot, with its operating point."""
    axes = choose_axes(results)
    curve_plot = plot_spec()["plots"][0]
    wanted = [trace for trace in curve_plot["traces"] if trace["x"] in ("$first_step_x", "$x", "$point_x", "$locked_x")]
    traces = []
    for result, (dash, colour) in zip(results, cycle(product(_DASHES, _OKABE_ITO))):
        name = escape_label(result.name)
        for trace in _fill_traces(wanted, plot_fields(result, axes=axes) | {"blue": colour, "ink": colour}):
            if "line" in trace:
                trace["line"]["dash"] = dash
            if trace["name"] != "first step":
                hover = trace.get("hovertemplate", "%{hovertext}<extra></extra>")
                trace["hovertemplate"] = "<b>%{meta}</b><br>" + hover
            in_legend = trace["name"] == "curve" or _has_hard_labels(result)
            traces.append(trace | {"name": name, "meta": name, "legendgroup": name, "showlegend": in_legend})
    prefix = "estimated " if any(result.held_out.estimated for result in results) else ""
    layout = {
        "xaxis": _fill_axis(axes.layout(axes.x, prefix + axes.x.words), {}),
        "yaxis": _fill_axis(axes.layout(axes.y, prefix + axes.y.words, axes.least_y), {}),
        "height": 520,
        "legend": {"tracegroupgap": 0},
    }
    return _figure(traces, f"{axes.title}, on all rows; a dot is a held-out operating point", layout)


def _figure(traces: list[dict[str, Any]], title: str, layout: dict[str, Any]) -> Any:
    """Make a Plotly figure in the report's light colours."""
    try:
        from plotly.graph_objects import Figure
    except ImportError as error:
        raise ImportError('Plots need the `html` extra. Run: pip install "pytest-shipgate[html]"') from error
    shared = _fill(plot_spec()["layout"], plot_spec()["colours"]["light"])
    return Figure(traces, shared | layout | {"title": {"text": title}, "template": "none", "showlegend": True})


def _fill_axis(axis: object, fields: Fields) -> Any:
    """Fill in an axis, on top of the style that all axes share."""
    return _fill(plot_spec()["axis"], plot_spec()["colours"]["light"]) | _fill(axis, fields)


def _fill_traces(traces: list[dict[str, Any]], fields: Fields) -> list[dict[str, Any]]:
    """Fill in the traces for which a class has the data."""
    spec, filled = plot_spec(), []
    for trace in traces:
        trace = trace | spec["hover"][trace["hover"]]
        del trace["hover"]
        try:
            filled.append(_fill(trace, spec["colours"]["light"] | fields))
        except KeyError:
            continue  # this class has no such mark
    return filled


def _fill(part: Any, fields: Fields) -> Any:
    """Replace each "$name" in a part of the description by its field.

    >>> _fill({"x": "$tp", "rows": "$tp,fp"}, {"tp": [1, 2], "fp": [0, 5]})
    {'x': [1, 2], 'rows': [[1, 0], [2, 5]]}
    """
    if isinstance(part, dict):
        return {key: _fill(value, fields) for key, value in part.items()}
    if isinstance(part, str) and part.startswith("$"):
        columns = [_fill(fields[name], fields) for name in part[1:].split(",")]
        return columns[0] if len(columns) == 1 else [list(row) for row in zip(*columns, strict=True)]
    return part

"""The fields of a curve: its steps, and the levels that it is held to."""

from __future__ import annotations

from typing import Any

import numpy as np

from pytest_shipgate.facts import Picture
from pytest_shipgate.reports.page.values import Fields, label, places, rounded
from pytest_shipgate.reports.page.view import View
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.arrays import Floats
from pytest_shipgate.stats.goals import FPR, Rate
from pytest_shipgate.text import goal, percent


def curve_fields(result: ClassResult, picture: Picture, view: View) -> Fields:
    estimated = "estimated " * result.held_out.estimated
    fields: Fields = {
        "score": places(picture.scores, picture),
        "threshold": picture.thresholds.tolist(),
        "tp": picture.tp.tolist(),
        "fp": picture.fp.tolist(),
        "fn": (result.positives - picture.tp).tolist(),
    }
    start = _start(result, picture)
    fields["score"][start] = float(picture.scores[start])
    columns = ["threshold", "tp", "fp", "fn"]
    lines = [f"score {label('<=' if picture.lower_is_better else '>=')} %{{customdata[0]}}"]

    def column(name: str, shares: Floats, rate: Rate) -> str:
        fields[name] = values = rounded(shares)
        fields[f"{name}_drawn"] = [share or view.zero for share in values] if rate == FPR and view.zero else f"${name}"
        columns.append(name)
        return f"%{{customdata[{len(columns) - 1}]:.4~p}}"

    for rate in view.rates(result):
        lines.append(f"{estimated}{rate.words} {column(rate.key, picture.rates[rate], rate)}")
        if rate in picture.bounds:
            bound = column(f"{rate.key}_bound", picture.bounds[rate], rate)
            lines[-1] += f", at {'most' if rate.lower_is_better else 'least'} {bound}"
    rows = "%{customdata[1]:,} found, %{customdata[3]:,} missed, %{customdata[2]:,} false"
    lines.append(f"{'in the sample' if estimated else 'on all rows'}: {rows}")

    words = [rate.words for rate in view.rates(result)]
    roc, first = view.x == FPR, {rate: view.placed(rate, fields[rate.key][0]) for rate in (view.x, view.y)}
    return (
        fields
        | {
            "columns": "$" + ",".join(columns),
            "reading": "<br>".join(lines) + "<extra></extra>",
            "start": start,
            "mode": "lines" if len(picture.scores) > 1 else "markers",
            "curve_title": view.title,
            "x": f"${view.x.key}_drawn",
            "y": f"${view.y.key}_drawn",
            "x_axis": view.axis(view.x, estimated + view.x.words),
            "y_axis": view.axis(view.y, estimated + view.y.words),
            # Precision holds over the recall that a step adds, as in average precision. A ROC curve joins its steps.
            "shape": "linear" if roc else "vh",
            "first_step_x": [view.zero, first[view.x]],
            "first_step_y": [0 if roc else first[view.y], first[view.y]],
            "rates_title": f"{' and '.join(words).capitalize() if len(words) < 3 else 'Rates'} by threshold",
            "rates_axis": view.axis(result.target.goal.rate, estimated + "rate" * bool(estimated)),
        }
        | _chance(picture, view)
    )


def _start(result: ClassResult, picture: Picture) -> int:
    """The step at which the page's reading begins."""
    best = result.diagnosis and result.diagnosis.best
    threshold = best.threshold if best and result.threshold is None else result.threshold
    if threshold is None:
        return 0
    fired = picture.scores <= threshold if picture.lower_is_better else picture.scores >= threshold
    return max(int(fired.sum()) - 1, 0)


def _chance(picture: Picture, view: View) -> Fields:
    if view.x != FPR:
        share = [float(f"{picture.chance:.4g}")] * 2
        return {"chance_x": [0, 1], "chance_y": share, "chance_name": f"chance {percent(picture.chance)}"}
    diagonal = rounded(view.zero ** np.linspace(1, 0, 30) ** 2) if view.zero else [0, 1]
    return {"chance_x": diagonal, "chance_y": diagonal, "chance_name": "chance"}


def level_fields(result: ClassResult, view: View) -> Fields:
    """A line for each goal, and for each limit on another rate."""
    target, fields = result.target, dict[str, Any]()
    for kind, levels in (("limit", target.limits), ("target", target.goals)):
        for wanted in levels:
            name = f"{kind} {goal(wanted.level)}"
            if len({rate for rate, _ in (*target.goals, *target.limits)}) > 1:
                name = f"{wanted.key} {name}"
            line = [view.placed(wanted.rate, wanted.level)] * 2
            fields |= {f"{wanted.key}_level": line, f"{wanted.key}_level_name": name}
            for axis in ("x", "y"):
                if getattr(view, axis) == wanted.rate:
                    fields |= {f"{axis}_level": line, f"{axis}_level_name": name, "x_span": [view.zero, 1]}
    return fields

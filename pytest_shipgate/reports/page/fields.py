"""The data of a class's plots, under the names that `plots.json` uses.

That file describes each plot once, for `figures.py` and `plots.js` to fill in. There, "$name" stands for a field or
a colour, and "$a,b" for the rows of two fields. A trace that names an absent field is left out, and so is a plot whose
`needs` is absent. Markers on the curve have size 6 and a thick outline, since Plotly gives the hover to the smaller of
two points, and counts a point of a line as that size.
"""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from pytest_shipgate.facts import Counts, Picture
from pytest_shipgate.results import ClassResult
from pytest_shipgate.text import counted, figure, goal, listed, percent, printable

Fields = dict[str, Any]
_UNDER_ONE_ROW = 0.6  # where the histogram's log axis starts, so that a single row has a bar


def label(text: str) -> str:
    """Plotly reads tags, entities, %{templates} and $TeX$ in its labels."""
    return re.sub(r"[<>&%$]", lambda match: f"&#{ord(match[0])};", printable(text))


def plot_fields(result: ClassResult, fold_names: Sequence[str] = ()) -> Fields:
    picture = result.picture
    if picture is None or not picture.thresholds:
        return {}
    fields = _histogram(picture) | _threshold_lines(result, fold_names)
    if result.positives:  # else recall is undefined, and there is no curve
        fields |= _curve(result, picture) | _points(result)
    return fields


def _shortened(values: list[float], exact: Sequence[float | None] = ()) -> list[float]:
    """Sorted scores, each with the digits that tell it from its neighbours, and two more."""
    gaps = [math.inf, *(abs(a - b) for a, b in pairwise(values)), math.inf]

    def short(value: float, gap: float) -> float:
        if not value or not gap or value in exact:
            return value
        if abs(value) < 1:  # never round to 1
            gap = min(gap, 1 - abs(value))
        digits = 2 + math.ceil(math.log10(max(abs(value) / gap, 100)))
        return float(f"{value:.{digits}g}") if digits < 16 else value

    return [short(value, min(around)) for value, around in zip(values, pairwise(gaps), strict=True)]


def _share(value: float) -> float:
    """Four decimals. Only exactly all or none becomes 1 or 0."""
    return min(max(round(value, 4), 0.0001), 0.9999) if 0 < value < 1 else value


def _curve(result: ClassResult, picture: Picture) -> Fields:
    shipped = result.shipped.threshold if result.shipped else None
    threshold = _shortened(picture.thresholds, (result.threshold, shipped))
    precision = [_share(tp / (tp + fp)) for tp, fp in zip(picture.tp, picture.fp, strict=True)]
    recall = [_share(tp / result.positives) for tp in picture.tp]
    marked = [*threshold, *(t for t in (shipped, *result.fold_thresholds) if t is not None)]
    return {
        "threshold": threshold,
        "precision": precision,
        "recall": recall,
        "lower": [_share(bound) for bound in picture.lower],
        "mode": "lines" if len(threshold) > 1 else "markers",
        "first_step_x": [0, recall[0]],
        "first_step_y": precision[:1] * 2,
        "span": [min(marked), max(marked)],
        "chance": [_share(picture.chance)] * 2,
        "chance_name": f"chance {percent(picture.chance)}",
        "target": [result.target.goal.level] * 2,
        "target_name": f"target {goal(result.target.goal.level)}",
    }


def _points(result: ClassResult) -> Fields:
    points: dict[str, tuple[str, Counts]] = {"held_out": ("held out, at each fold's threshold", result.held_out)}
    if result.all_rows:
        points["point"] = (f"operating point<br>threshold {result.threshold}", result.all_rows)
    elif result.diagnosis and (best := result.diagnosis.best):
        points["best"] = (f"closest to the target<br>threshold {best.threshold}", best.counts)
    if result.shipped:
        points["shipped"] = (f"shipped<br>threshold {result.shipped.threshold}", result.shipped.counts)
    fields: Fields = {}
    for name, (title, counts) in points.items():
        if counts.fired:
            fields[f"{name}_recall"], fields[f"{name}_precision"] = [counts.recall], [counts.precision]
            fields[f"{name}_text"] = [
                f"{title}<br>precision {percent(counts.precision)} ({counts.tp:,} of {counts.fired:,})"
                f"<br>recall {percent(counts.recall)} ({counts.tp:,} of {result.positives:,})"
            ]
    return fields


def _threshold_lines(result: ClassResult, fold_names: Sequence[str]) -> Fields:
    fields: Fields = {}
    if result.threshold is not None:
        fields |= {"point_line": [result.threshold] * 2, "point_name": f"threshold {figure(result.threshold)}"}
    if shipped := result.shipped:
        fields |= {"shipped_line": [shipped.threshold] * 2, "shipped_name": f"shipped {figure(shipped.threshold)}"}
    folds: dict[float, list[int]] = {}  # folds that agree share a marker
    for index, threshold in enumerate(result.fold_thresholds):
        if threshold is not None:
            folds.setdefault(threshold, []).append(index)
    if folds:
        who = [
            f"without fold {listed([fold_names[i] for i in same], 5)}"
            if fold_names
            else f"of {counted(len(same), 'fold')}"
            for same in folds.values()
        ]
        fields |= {"fold_x": list(folds), "fold_y": [0] * len(folds), "fold_text": [label(text) for text in who]}
    return fields


def _histogram(picture: Picture) -> Fields:
    edges = _shortened(picture.edges)
    top = 1.5 * max(*picture.positives, *picture.negatives, 2)
    ticks = [step * 10**power for power in range(len(str(int(top)))) for step in ((1, 2, 5) if top < 200 else (1,))]
    return {
        "bin_centre": _shortened([low / 2 + high / 2 for low, high in pairwise(picture.edges)]),
        "bin_width": picture.edges[1] - picture.edges[0],
        "bin_low": edges[:-1],
        "bin_high": edges[1:],
        "positives": picture.positives,
        "negatives": picture.negatives,
        "row_span": [_UNDER_ONE_ROW, top],
        "row_range": [round(math.log10(rows), 3) for rows in (_UNDER_ONE_ROW, top)],
        "row_ticks": ticks,
    }

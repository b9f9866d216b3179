"""The data of a class's plots, under the names that `plots.json` uses.

That file describes each plot once, for `figures.py` and `plots.js` to fill in. There, "$name" stands for a field or
a colour, and "$a,b" for the rows of two fields. A field may itself be such a name, so that no data is stored twice.
A trace that names an absent field is left out, and so is a plot whose `needs` is absent. Markers on the curve have
size 6 and a thick outline, since Plotly gives the hover to the smaller of two points, and counts a point of a line as
that size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from sys import float_info

from pytest_shipgate.facts import Counts, Picture
from pytest_shipgate.phrases import asked, rows_of, share_of, supported
from pytest_shipgate.reports.page.curve import curve_fields, level_fields
from pytest_shipgate.reports.page.values import Fields, label, places
from pytest_shipgate.reports.page.view import View, view_of
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.goals import Rate
from pytest_shipgate.text import counted, figure, listed
from pytest_shipgate.threshold import fires_at, safe

_UNDER_ONE_ROW = 0.6  # where the histogram's log axis starts, so that a single row has a bar


def has_hard_labels(result: ClassResult) -> bool:
    return result.locked and result.target.threshold is None


def plot_fields(result: ClassResult, fold_names: Sequence[str] = (), view: View | None = None) -> Fields:
    picture = result.picture
    if has_hard_labels(result):
        return _verified(result) | (_marks(result, view) if view else {})
    if picture is None:
        return {}
    view = view or view_of([result])
    fields = _histogram(result, picture) | _threshold_lines(result, fold_names, view)
    if picture.bounds:  # a curve takes both positives and negatives
        fields |= curve_fields(result, picture, view) | level_fields(result, view) | _marks(result, view)
    return fields


def _marks(result: ClassResult, view: View) -> Fields:
    marks: dict[str, tuple[str, Counts]] = {}
    if result.has_rates and not result.locked:
        marks["held_out"] = ("held out, at each fold's own threshold", result.held_out)
    if result.all_rows and result.threshold is not None:
        rule = "" if has_hard_labels(result) else f"<br>{label(fires_at(result.threshold))}"
        marks["locked" if result.locked else "point"] = (f"operating point, on all rows{rule}", result.all_rows)
    elif result.diagnosis and (best := result.diagnosis.best):
        marks["best"] = (f"closest to the target, on all rows<br>{label(fires_at(best.threshold))}", best.counts)
    if shipped := result.shipped:
        marks["shipped"] = (f"shipped, on all rows<br>{label(fires_at(shipped.threshold))}", shipped.counts)
    fields: Fields = {}
    for name, (title, counts) in marks.items():
        x, y = (view.placed(rate, counts.rate(rate)) for rate in (view.x, view.y))
        if x is not None and y is not None:
            lines = [_reading(rate, counts) for rate in view.rates(result)]
            fields |= {f"{name}_x": [x], f"{name}_y": [y], f"{name}_text": ["<br>".join([title, *lines])]}
    return fields


def _reading(rate: Rate, counts: Counts) -> str:
    return (
        f"{'estimated ' * counts.estimated}{rate.words} {share_of(rate, counts.rate(rate))} ({rows_of(rate, counts)})"
    )


def _verified(result: ClassResult) -> Fields:
    """Hard labels have no curve, so each goal is drawn beside its rate."""
    counts, goals = result.held_out, [found.goal for found in result.verified]
    rates = [counts.rate(rate) for rate, _ in goals]
    bounds = [found.supports for found in result.verified]
    return {
        "goal_names": [rate.words for rate, _ in goals],
        "goal_levels": [level for _, level in goals],
        "goal_rates": rates,
        "goal_bounds": bounds,
        "goal_text": [
            f"{_reading(wanted.rate, counts)}<br>shown: {supported(wanted.rate, bound)}<br>target: {asked(wanted)}"
            for wanted, bound in zip(goals, bounds, strict=True)
        ],
    }


def _threshold_lines(result: ClassResult, fold_names: Sequence[str], view: View) -> Fields:
    fields: Fields = {}
    for name, word, threshold in (
        ("point", "locked" if result.locked else "threshold", result.threshold),
        ("shipped", "shipped", result.shipped and result.shipped.threshold),
    ):
        if threshold is not None:
            fields |= {f"{name}_line": [float(threshold)] * 2, f"{name}_name": f"{word} {safe(threshold)}"}
    folds: dict[float, list[int]] = {}  # folds that agree share a marker
    for index, threshold in enumerate(result.fold_thresholds):
        if threshold is not None:
            folds.setdefault(threshold, []).append(index)
    if folds:
        texts = []
        for threshold, same in folds.items():
            names = [fold_names[index] for index in same] if fold_names else []
            who = f"without fold {listed(names, 5)}" if names else f"of {counted(len(same), 'fold')}"
            texts.append(f"{label(fires_at(threshold))}<br>{label(who)}")
        fields |= {"fold_x": list(map(float, folds)), "fold_y": [view.zero] * len(folds), "fold_text": texts}
    return fields


def _histogram(result: ClassResult, picture: Picture) -> Fields:
    edges, (lowest, highest) = places(picture.edges, picture), picture.extremes
    positives, negatives = picture.positives.tolist(), picture.negatives.tolist()
    top = 1.5 * max(*positives, *negatives, 2)
    ticks = [step * 10**power for power in range(len(str(int(top)))) for step in ((1, 2, 5) if top < 200 else (1,))]
    marked = [float(t) for t in (result.threshold, result.shipped and result.shipped.threshold) if t is not None]
    low, high, width = min([edges[0], *marked]), max([edges[-1], *marked]), float(picture.edges[1] - picture.edges[0])
    beyond = [figure(score) for score in picture.extremes if not picture.edges[0] <= score <= picture.edges[-1]]
    remarks = ["lower is better"] * picture.lower_is_better + [f"a few reach {' and '.join(beyond)}"] * bool(beyond)
    remark = f" ({'; '.join(remarks)})" if remarks else ""
    return {
        "score_title": f"score{remark}",
        "threshold_title": f"threshold{remark}",
        "score_range": [max(low - width, -float_info.max), min(high + width, float_info.max)],
        "bin_start": edges[0] + width / 2,
        "bin_width": width,
        "bin_low": [min(lowest, edges[0]), *edges[1:-1]],
        "bin_high": [*edges[1:-1], max(highest, edges[-1])],
        "positives": positives,
        "negatives": negatives,
        "rows_title": f"rows{' in the sample' * result.held_out.estimated} (log scale)",
        "row_span": [_UNDER_ONE_ROW, top],
        "row_range": [round(math.log10(rows), 3) for rows in (_UNDER_ONE_ROW, top)],
        "row_ticks": ticks,
    }

"""The tables of the reports, as plain text: those that list classes, and those about one class."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from pytest_shipgate.checks.advice import describe_goal, format_bound, format_rate
from pytest_shipgate.measurements import Cell
from pytest_shipgate.reports.sentences import is_precision_goal
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.snapshots import Change, Snapshot
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, RATES, Rate
from pytest_shipgate.text import DASH, figure, goal, percent, points
from pytest_shipgate.threshold import fires_at, safe

_CHANGE_WORDS = {"same": "", "dropped": "DROPPED", "settings": "settings changed"}
_SLICE_ORDER = ("fail", "inconclusive", "pass")
_MOST_PAIRS = 10
_LONGEST_LABELS = 80  # characters; a multi-label row can have hundreds of labels


class Table(NamedTuple):
    """A table of text. Its first `words` columns and its `last_words` last ones hold words, and the others figures."""

    caption: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    words: int = 1
    last_words: int = 0

    def holds_words(self, column: int) -> bool:
        """Whether a column holds words, which are set to the left and may be a user's own."""
        return not self.words <= column < len(self.headings) - self.last_words

    def without_first_column(self) -> Table:
        """Drop the column of class names, for a table about one class."""
        return Table(self.caption, self.headings[1:], [row[1:] for row in self.rows], self.words - 1)


def table_of(caption: str, rows: list[dict[str, str]], words: int = 1) -> Table:
    """Make a table from rows that give their cells by heading. A missing cell becomes a dash.

    >>> table_of("", [{"class": "kick"}, {"class": "hat", "recall": "80.0%"}]).rows
    [('kick', '-'), ('hat', '80.0%')]
    """
    headings = tuple(dict.fromkeys(heading for row in rows for heading in row))
    return Table(caption, headings, [tuple(row.get(heading, DASH) for heading in headings) for row in rows], words)


def rates_in_use(results: Sequence[ClassResult]) -> list[Rate]:
    """List the rates that get a column: those that any of the classes is held to."""
    used = {rate for result in results for rate in result.target.rates}
    return [rate for rate in RATES.values() if rate in used]


def _rate_cells(counts: Counts | None, rates: Sequence[Rate]) -> dict[str, str]:
    """Give each rate as a percentage, by heading. Without counts, each is a dash."""
    return {rate.key: format_rate(rate, counts.rate(rate) if counts else None) for rate in rates}


# Tables that list classes


def class_table(results: list[ClassResult], layer: LayerResult) -> Table:
    """Tabulate each class's verdict, threshold and held-out rates."""
    rates, unused = rates_in_use(results), unused_columns(results, layer.hard_labels)
    rows = []
    for result in results:
        rows.append({heading: cell for heading, cell in class_cells(result, rates).items() if heading not in unused})
    caption = ""
    if any(result.held_out.estimated for result in results):
        caption = "The rates are estimates for production; tp/fp/fn are the sample's own rows"
    return table_of(caption, rows, words=2)


def unused_columns(results: Sequence[ClassResult], hard_labels: bool) -> set[str]:
    """Find the headings of `class_cells` that would say nothing about these classes."""
    unused = set()
    if hard_labels:
        unused.add("threshold")
    if not any(result.held_out.estimated for result in results):
        unused.add("tp/fp/fn")
    if all(result.locked for result in results):
        unused.add("fold thresholds")
    return unused


def class_cells(result: ClassResult, rates: list[Rate]) -> dict[str, str]:
    """Give a class's cells, by heading. Without a threshold nothing was measured, so the rates are dashes."""
    counts = result.held_out
    return {
        "class": result.name,
        "verdict": _verdict_cell(result),
        "target": _target_cell(result),
        "positives": f"{result.positives:,}",
        "threshold": safe(result.threshold),
        **_rate_cells(counts if result.has_rates else None, rates),
        "tp/fp/fn": f"{counts.tp:,}/{counts.fp:,}/{counts.fn:,}",
        "fold thresholds": _folds_cell(result),
    }


def _verdict_cell(result: ClassResult) -> str:
    """Give a class's verdict in one word."""
    if result.status == "fail":
        return "FAIL"
    return "kept" if result.kept else "behind" if result.behind else result.status


def _target_cell(result: ClassResult) -> str:
    """Give the level of each goal, with its name unless precision is the only one."""
    goals = result.target.goals
    if len(goals) == 1 and is_precision_goal(goals[0]):
        return goal(goals[0].level)
    return ", ".join(f"{wanted.key} {goal(wanted.level)}" for wanted in goals)


def _folds_cell(result: ClassResult) -> str:
    """Give the range of the fold thresholds. Where some folds have none, count those that do."""
    found = result.calibration.found_thresholds
    if not found:
        return DASH
    ends = safe(found[0]) if len(found) == 1 else f"{safe(min(found))} to {safe(max(found))}"
    return (
        f"{ends} ({len(found)}/{len(result.calibration.fold_thresholds)})"
        if None in result.calibration.fold_thresholds
        else ends
    )


def review_table(results: list[ClassResult]) -> Table:
    """Tabulate both thresholds and the queue, for the classes that have a review tier."""
    rows = []
    for result in results:
        if (review := result.review) is None or (wanted := result.target.review) is None:
            continue
        limit = result.target.max_review_rate
        rows.append(
            {
                "class": result.name,
                "review goal": f"{wanted.key} {goal(wanted.level)}",
                "act": safe(result.threshold),
                "review": safe(review.threshold),
                "queue": format_rate(FPR, review.rate),
                "limit": DASH if limit is None else goal(limit),
                "precision": percent(review.precision),
                "recall": percent(review.recall),
            }
        )
    return table_of("Review: the queue is the rows between the two thresholds; held-out rates with review", rows, 2)


def shipped_table(results: list[ClassResult]) -> Table:
    """Tabulate the threshold in production beside the calibrated one, for the classes that have one."""
    rates = rates_in_use(results)
    rows: list[tuple[str, ...]] = []
    for result in results:
        if result.measured.shipped:
            shipped = (
                safe(result.measured.shipped.threshold),
                *_rate_cells(result.measured.shipped.counts, rates).values(),
            )
            calibrated = safe(result.threshold), *_rate_cells(result.calibration.all_rows, rates).values()
            rows.append((result.name, *shipped, *calibrated, points(result.recall_gain)))
    keys = [rate.key for rate in rates]
    headings = ("class", "shipped", *keys, "calibrated", *keys, "gain")
    return Table("Shipped and calibrated thresholds, both on all rows; gain in points of recall", headings, rows)


def change_table(results: list[ClassResult]) -> Table:
    """Tabulate each class beside its baseline, for the classes that were compared with one."""
    changes = [(result, result.change) for result in results if result.change]
    # Only a baseline of format 2 has its noise in another unit than its drop.
    ranked = any(change.ranking_drop is not None and not change.tested for _, change in changes)
    figures = list(dict.fromkeys(change.words for _, change in changes if change.drop is not None))
    if ranked:
        legend = "`noise` and `detects` are in points of the `ranking` score"
    else:
        legend = "`detects` is the smallest drop that is sure to fail"
    rows = [_change_cells(result, change, ranked, len(figures) > 1) for result, change in changes]
    words = " or ".join(figures) or "held-out recall"
    return table_of(f"{words.capitalize()} against the baseline; {legend}", rows, words=2 + (len(figures) > 1))


def _change_cells(result: ClassResult, change: Change, ranked: bool, mixed: bool) -> dict[str, str]:
    """Give a class's cells in the table of changes, by heading. `mixed` says that the table has several figures."""
    cells = {"class": result.name, "change": change_word(change)}
    if mixed:
        cells["figure"] = DASH if change.drop is None else change.figure.key
    cells["before"], cells["now"] = _before_and_now(change, result.locked)
    cells["points"] = points(change.moved)
    if ranked:
        cells["ranking"] = DASH if change.ranking_drop is None else points(-change.ranking_drop)
    cells["noise"] = DASH if change.noise is None else f"{change.noise * 100:.1f}"
    cells["detects"] = DASH if change.detectable is None else f"{change.detectable * 100:.1f}"
    if result.measured.snapshot and result.measured.snapshot.hard_labels:
        cells["threshold"] = DASH
    else:
        cells["threshold"] = f"{safe(change.before.threshold if change.before else None)} -> {safe(result.threshold)}"
    return cells


def change_word(change: Change) -> str:
    """Name a change. One that moved without counting says why it does not count.

    >>> change_word(Change("dropped", drop=0.2)), change_word(Change("same", drop=0.02))
    ('DROPPED', 'within noise')
    """
    if change.state != "same" or not change.size:
        return _CHANGE_WORDS.get(change.state, change.state)
    if change.within_margin:
        return "within margin"
    return "within noise"


def _before_and_now(change: Change, locked: bool) -> tuple[str, str]:
    """Give the tested figure before and now, or else the held-out rate."""
    if change.values:
        return format_rate(change.figure, change.values[0]), format_rate(change.figure, change.values[1])
    return _snapshot_cell(change.before, change.figure, locked), _snapshot_cell(change.now, change.figure, locked)


def _snapshot_cell(snapshot: Snapshot | None, rate: Rate, locked: bool) -> str:
    """Give a held-out rate of a snapshot, or a dash if no threshold was found to measure it at."""
    if snapshot is None or snapshot.threshold is None or not (locked or snapshot.held_out.fired):
        return DASH
    return percent(snapshot.held_out.rate(rate))


def slices_of(results: Sequence[ClassResult]) -> list[tuple[ClassResult, Cell]]:
    """List every slice of these classes, with failures first."""
    slices = [(result, cell) for result in results for cell in result.measured.slices]
    return sorted(slices, key=lambda pair: _SLICE_ORDER.index(pair[1].status))


def slice_table(slices: list[tuple[ClassResult, Cell]]) -> Table:
    """Tabulate the held-out figures of each slice."""
    used = {rate for result, _ in slices for rate in result.target.rates}
    used |= {wanted.rate for _, cell in slices for wanted, _ in cell.refuted}
    rates = [rate for rate in RATES.values() if rate in used]
    rows = [
        {
            "class": result.name,
            "slice": f"{cell.column}={cell.value}",
            "verdict": "FAIL" if cell.status == "fail" else cell.status,
            "positives": f"{cell.counts.tp + cell.counts.fn:,}",
            "fired": f"{cell.counts.fired:,}",
            **_rate_cells(cell.counts, rates),
            "goal at best": format_rate(result.target.goal.rate, cell.best_case),
        }
        for result, cell in slices
    ]
    return table_of("Slices, held out; an inconclusive one is too small to judge, by `min_support`", rows, words=3)


def confusion_table(layer: LayerResult) -> Table:
    """Tabulate the pairs of classes between which most rows are lost."""
    pairs = []
    for result in layer.classes:
        pairs += [(count, result, winner) for winner, count in (result.measured.misses or {}).items()]
    pairs.sort(key=lambda pair: -pair[0])
    rows = [
        {"class": result.name, "lost to": winner, "rows": f"{count:,}", "share": percent(count / result.positives)}
        for count, result, winner in pairs[:_MOST_PAIRS]
    ]
    return table_of("Most confused pairs", rows, words=2)


# Tables about one class


def goal_table(result: ClassResult) -> Table:
    """Tabulate whether each goal is shown at a locked threshold."""
    rows = []
    for check in result.measured.verified:
        rate = check.goal.rate
        verdict = "refuted" if check.refuted else "not yet shown"
        rows.append(
            {
                "goal": describe_goal(check.goal),
                "verdict": "shown" if check.shown else verdict,
                "measured": format_rate(rate, result.held_out.rate(rate)),
                "confidence bound": format_bound(rate, check.supports),
            }
        )
    return table_of("Goals, by the exact test", rows, words=2)


def counts_table(result: ClassResult, layer: LayerResult) -> Table:
    """Tabulate the confusion matrix at each of a class's thresholds."""
    measured = []
    if result.has_rates and not result.locked:
        measured.append(("held out", "by fold", result.held_out))
    if result.calibration.all_rows and layer.hard_labels:
        measured.append(("all rows", DASH, result.calibration.all_rows))
    elif result.calibration.all_rows:
        kind = "locked" if result.locked else "calibrated"
        measured.append((f"{kind}, all rows", safe(result.threshold), result.calibration.all_rows))
    elif result.advice.diagnosis and (best := result.advice.diagnosis.best):
        measured.append(("closest, all rows", safe(best.threshold), best.counts))
    if result.measured.shipped:
        measured.append(("shipped, all rows", safe(result.measured.shipped.threshold), result.measured.shipped.counts))
    rows = [
        {
            "measured": name,
            "threshold": threshold,
            **_rate_cells(counts, result.target.rates),
            "tp": f"{counts.tp:,}",
            "fn": f"{counts.fn:,}",
            "fp": f"{counts.fp:,}",
            "tn": f"{counts.tn:,}",
        }
        for name, threshold, counts in measured
    ]
    return table_of("Counts", rows)


def fold_table(result: ClassResult) -> Table:
    """Tabulate how far a class's fold thresholds lie apart."""
    rows = []
    if found := result.calibration.found_thresholds:
        rows.append(
            {
                "found": f"{len(found)} of {len(result.calibration.fold_thresholds)}",
                "lowest": safe(min(found)),
                "median": safe(median_low(found)),
                "highest": safe(max(found)),
                "recall swing": percent(result.calibration.recall_swing),
            }
        )
    return table_of("Fold thresholds", rows)


def false_positive_tables(result: ClassResult, layer: LayerResult) -> list[Table]:
    """Tabulate the most confident false positives, and all of them by their label."""
    errors = result.measured.false_positives
    if errors is None:
        return []
    top = []
    for name, score, labels in errors.top:
        if len(labels) > _LONGEST_LABELS:
            labels = f"{labels[:_LONGEST_LABELS]}..."
        row = {"row": name, "labelled": labels or DASH}
        if not layer.hard_labels:
            row["score"] = figure(score)
        top.append(row)
    by_label = [{"labelled": name, "rows": f"{count:,}"} for name, count in errors.by_class]
    where = "" if layer.hard_labels else f" at {fires_at(errors.threshold)}"
    return [table_of("Top false positives", top, words=2), table_of(f"False positives{where}", by_label)]

"""An audit as lines for the terminal, and as JSON. Neither names a row."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from pytest_shipgate.checks.advice import format_rate
from pytest_shipgate.measure.audit import Audit, ClassAudit, TierAudit
from pytest_shipgate.reports.json import dump
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.reports.terminal import table_lines, wrapped
from pytest_shipgate.stats.audit import Graded
from pytest_shipgate.stats.goals import FPR, RATES
from pytest_shipgate.text import DASH, counted, goal

_LABELLED_ROWS = {"precision": "fired rows", "recall": "positives", "fpr": "negatives"}


def audit_lines(audit: Audit) -> Iterator[str]:
    """Yield a table of the goals, one of the rates, the notes and the conclusion."""
    yield from wrapped(f"{audit.layer}: {counted(audit.rows, 'row')}, {audit.labelled:,} labelled ({audit.reading})")
    tiers = [(each.name, each.act) for each in audit.classes]
    tiers += [(f"{each.name} (review)", each.review) for each in audit.classes if each.review]
    goals = [(name, *_goal_cells(graded)) for name, tier in tiers for graded in tier.goals]
    rates = [(name, *_rate_cells(tier)) for name, tier in tiers]
    for table in (
        Table("", ("class", "goal", "verdict", "rate", "bounds", "labels to settle it"), goals, words=3),
        Table("", ("class", "fired", "labelled", "fire rate", "at gating", *RATES), rates),
    ):
        yield ""
        yield from table_lines(table)
    yield ""
    if audit.review_rate is not None:
        yield from wrapped(
            f"The review queue is {_share(audit.review_rate)} of the rows. A review tier's `fired` and fire rate are "
            "its queue, and its other figures count the rows that are acted on too.",
            "  ",
        )
    for note in audit.notes:
        yield from wrapped(note, "  ")
    tally: Counter[str] = Counter(each.verdict for each in audit.classes)
    verdicts = (("refuted", "refuted"), ("undecided", "undecided"), ("holds", "holding"))
    counts = ", ".join(f"{tally[verdict]:,} {word}" for verdict, word in verdicts if tally[verdict])
    yield f"shipgate audit: {audit.verdict.upper()} ({counts})"


def _goal_cells(graded: Graded) -> tuple[str, ...]:
    rate, bounds, more = graded.goal.rate, DASH, DASH
    if graded.value is not None:
        bounds = f"{format_rate(rate, graded.lower)} to {format_rate(rate, graded.upper)}"
    if graded.more_labels is not None:
        more = f"about {graded.more_labels:,} more {_LABELLED_ROWS[rate.key]}"
    elif graded.too_close:
        more = "too close to its goal"
    return f"{rate.key} {goal(graded.goal.level)}", graded.verdict, format_rate(rate, graded.value), bounds, more


def _rate_cells(tier: TierAudit) -> tuple[str, ...]:
    rates = (format_rate(rate, tier.rates.get(key)) for key, rate in RATES.items())
    return f"{tier.fired:,}", f"{tier.labelled:,}", _share(tier.fire_rate), _share(tier.tier.fire_rate), *rates


def _share(share: float | None) -> str:
    """Format a share of all rows, which may be as small as a false-positive rate."""
    return format_rate(FPR, share)


def audit_json(audit: Audit) -> str:
    """Write every figure of an audit as JSON."""
    return dump(
        {
            "layer": audit.layer,
            "verdict": audit.verdict,
            "rows": audit.rows,
            "labelled": audit.labelled,
            "review_rate": audit.review_rate,
            "classes": list(map(_class_fields, audit.classes)),
            "notes": audit.notes,
        }
    )


def _class_fields(audit: ClassAudit) -> dict[str, Any]:
    review = audit.review and {"verdict": audit.review.verdict, **_tier_fields(audit.review)}
    return {"name": audit.name, "verdict": audit.verdict, **_tier_fields(audit.act), "review": review}


def _tier_fields(audit: TierAudit) -> dict[str, Any]:
    return {
        "fired": audit.fired,
        "labelled": audit.labelled,
        **{key: audit.rates.get(key) for key in RATES},
        "fire_rate": audit.fire_rate,
        "fire_rate_at_gating": audit.tier.fire_rate,
        "goals": list(map(_goal_fields, audit.goals)),
    }


def _goal_fields(graded: Graded) -> dict[str, Any]:
    return {
        "rate": graded.goal.key,
        "level": graded.goal.level,
        "verdict": graded.verdict,
        "value": graded.value,
        "lower": graded.lower,
        "upper": graded.upper,
        "more_labels": graded.more_labels,
    }

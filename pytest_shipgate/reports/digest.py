"""Many failures in few lines: the classes that fail for one reason, in one table with one remedy."""

from __future__ import annotations

from typing import NamedTuple

from pytest_shipgate.config.waiver import CheckName
from pytest_shipgate.phrases import share_of
from pytest_shipgate.reports.tables import Grid, rates_shown
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from pytest_shipgate.text import DASH, counted, points

MOST_UNGROUPED = 10  # failing classes; reports group more than that by their reason


class Reason(NamedTuple):
    check: CheckName
    headline: str
    remedy: str
    classes: list[tuple[LayerResult, ClassResult]]

    @property
    def title(self) -> str:
        return f"{counted(len(self.classes), 'class')}: {'each ' * (len(self.classes) > 1)}{self.headline}."

    @property
    def advice(self) -> str:
        other_level = any(result.findings[0].other_level for _, result in self.classes)
        waivable = self.classes[0][1].findings[0].waivable
        return f"{self.remedy}{', ease the target as shown' * other_level}{', or waive it' * waivable}."

    def grid(self, most: int | None = None) -> Grid:
        """Columns that would say nothing are left out."""
        rows = [{"class": layer.title(result), **_cells(result)} for layer, result in self.classes[:most]]
        every = dict.fromkeys(heading for row in rows for heading in row)
        headings = tuple(heading for heading in every if any(row.get(heading, DASH) != DASH for row in rows))
        return Grid("", headings, [tuple(row.get(heading, DASH) for heading in headings) for row in rows])


def reasons(gate: GateResult) -> list[Reason]:
    """By each failing class's first finding. Regressions come first, and then the commonest reason."""
    groups: dict[tuple[CheckName, str, str], list[tuple[LayerResult, ClassResult]]] = {}
    for layer, result in gate.classes():
        if result.status == "fail":
            first = result.findings[0]
            groups.setdefault((first.check, first.headline, first.remedy), []).append((layer, result))
    found = [Reason(*key, sorted(classes, key=lambda pair: -_loss(pair[1]))) for key, classes in groups.items()]
    return sorted(found, key=lambda reason: (reason.check != "regression", -len(reason.classes)))


def _loss(result: ClassResult) -> float:
    return result.change.size if result.change and result.dropped else 0.0


def _cells(result: ClassResult) -> dict[str, str]:
    cells = {"positives": f"{result.positives:,}"}
    if (change := result.change) and result.dropped and change.before and change.now:
        before, now = (
            share_of(change.figure, found.held_out.rate(change.figure)) for found in (change.before, change.now)
        )
        return cells | {f"{change.figure.key} before": before, "now": now, "points": points(-change.size)}
    cells |= {
        rate.key: share_of(rate, result.held_out.rate(rate) if result.has_rates else None)
        for rate in rates_shown([result])
    }
    more = result.diagnosis.more if result.diagnosis else None
    return cells | {
        "needs about": f"{more.more:,} more" if more else DASH,
        "passes at": f"{result.suggestion.goal.level:g}" if result.suggestion else DASH,
        "with headroom": DASH if result.headroom is None else f"{result.headroom:g}",
    }

"""What a run found. Every report is drawn from these, and they hold only built-in types."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from pytest_shipgate.config.model import CheckName, Target, Waiver
from pytest_shipgate.facts import Cell, Change, Counts, Diagnosis, FalsePositives, Picture, Shipped, Suggestion
from pytest_shipgate.facts import Snapshot as Snapshot
from pytest_shipgate.text import printable

Status = Literal["fail", "waived", "pass"]
Verdict = Literal["fail", "incomplete", "pass"]
STATUSES: tuple[Status, ...] = get_args(Status)  # in the order that reports list them


class Explanation(NamedTuple):
    """Why a check fails. The headline finishes a sentence that starts with the class."""

    headline: str
    details: tuple[str, ...] = ()
    remedy: str = ""
    waivable: bool = True


class Finding(NamedTuple):
    """A failed check, with its explanation."""

    check: CheckName
    headline: str
    details: tuple[str, ...] = ()
    remedy: str = ""
    waivable: bool = True


@dataclass(frozen=True, slots=True)
class ClassResult:
    name: str
    target: Target
    line: int
    held_out: Counts
    threshold: float | None = None
    all_rows: Counts | None = None  # at the threshold
    fold_thresholds: list[float | None] = field(default_factory=list)
    swing: float | None = None
    recall_swing: float | None = None
    portable_threshold: float | None = None
    diagnosis: Diagnosis | None = None
    suggestion: Suggestion | None = None
    false_positives: FalsePositives | None = None
    shipped: Shipped | None = None
    slices: list[Cell] = field(default_factory=list)
    snapshot: Snapshot | None = None
    change: Change | None = None
    picture: Picture | None = None
    vanished: bool = False  # only the baseline has it, so nothing was measured
    findings: list[Finding] = field(default_factory=list)
    waiver: Waiver | None = None  # only one that excuses the findings
    notes: list[str] = field(default_factory=list)

    @property
    def positives(self) -> int:
        return self.held_out.tp + self.held_out.fn

    @property
    def failed(self) -> list[CheckName]:
        return list(dict.fromkeys(finding.check for finding in self.findings))

    @property
    def status(self) -> Status:
        return "pass" if not self.findings else "waived" if self.waiver else "fail"

    @property
    def found_thresholds(self) -> list[float]:
        """Those of the folds that have one."""
        return [threshold for threshold in self.fold_thresholds if threshold is not None]

    @property
    def fold_range(self) -> tuple[float, float, float] | None:
        """The lowest, mean and highest fold threshold."""
        if not (found := self.found_thresholds):
            return None
        mean = sum(threshold / len(found) for threshold in found)
        return min(found), min(max(mean, min(found)), max(found)), max(found)

    @property
    def recall_gain(self) -> float | None:
        """The recall that moving from the shipped threshold to the calibrated one adds, on all rows."""
        if self.shipped is None or self.all_rows is None:
            return None
        return (self.all_rows.tp - self.shipped.counts.tp) / self.positives


@dataclass(frozen=True, slots=True)
class LayerResult:
    name: str
    file: str  # of the config; empty for a call from Python
    line: int
    error: str | None = None
    classes: list[ClassResult] = field(default_factory=list)
    rows: int = 0
    fold_names: list[str] = field(default_factory=list)
    floor: float | None = None
    reading: str = ""  # the layout, and what each column was taken for
    left_out: dict[str, int] = field(default_factory=dict)  # rows and cells not used, by reason
    unused_columns: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    not_shipped: list[str] = field(default_factory=list)
    not_judged: list[str] = field(default_factory=list)
    unreached: bool = False  # no test fed it, or its one test did not run
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)  # what the working baseline accepted since the git ref
    inputs: list[Path] = field(default_factory=list)
    known_classes: list[str] = field(default_factory=list)  # the scored ones, then labels without scores
    scored_classes: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    against: str | None = None  # the git ref compared with

    @property
    def judged(self) -> bool:
        return not (self.error or self.unreached)

    @property
    def broken(self) -> bool:
        """Whether its error fails this run. One whose test did not run only leaves the run incomplete."""
        return bool(self.error) and not self.unreached

    def title(self, result: ClassResult) -> str:
        return printable(f"{self.name} / {result.name}" if self.name else result.name)

    def message(self, result: ClassResult) -> str:
        """Why the class fails, and what to do. Every line is printable."""
        lines = []
        for finding in result.findings:
            remedy = finding.remedy
            if self.file:
                waive = ", or waive it" if finding.waivable and not result.waiver else ""
                remedy += f"{waive} ({self.file}:{result.line})"
            lines.append(f"{self.title(result)} {finding.headline}.")
            lines += [f"  {line}" for line in (*finding.details, f"{remedy}.")]
        lines += [f"  {note}" for note in result.notes]
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, slots=True)
class GateResult:
    layers: list[LayerResult]
    updating: bool = False  # whether the run rewrites the baseline
    against: str | None = None  # the git ref compared with
    review: list[str] = field(default_factory=list)  # what was loosened or removed since that ref
    notes: list[str] = field(default_factory=list)

    def classes(self) -> Iterator[tuple[LayerResult, ClassResult]]:
        return ((layer, result) for layer in self.layers for result in layer.classes)

    @property
    def tally(self) -> Counter[Status]:
        return Counter(result.status for _, result in self.classes())

    @property
    def complete(self) -> bool:
        """Whether every promised class was judged."""
        return all(layer.judged and not layer.not_judged for layer in self.layers)

    @property
    def verdict(self) -> Verdict:
        if self.tally["fail"] or any(layer.broken for layer in self.layers):
            return "fail"
        return "pass" if self.complete else "incomplete"


def failures_first(results: list[ClassResult]) -> list[ClassResult]:
    return sorted(results, key=lambda result: STATUSES.index(result.status))

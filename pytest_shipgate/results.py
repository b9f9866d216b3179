"""What a run found. Every report is drawn from these. They hold no rows, and are never changed in place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pytest_shipgate import policy
from pytest_shipgate.config.model import Place
from pytest_shipgate.config.target import Target
from pytest_shipgate.config.waiver import CHECK_NAMES, CheckName, Waiver
from pytest_shipgate.facts import (
    Cell,
    Counts,
    Coverage,
    Diagnosis,
    FalsePositives,
    Picture,
    Shipped,
    Suggestion,
    Verified,
)
from pytest_shipgate.snapshots import Change, LayerChange, Origin, Snapshot
from pytest_shipgate.stats.kernel.calibration import Trial
from pytest_shipgate.text import printable

Status = Literal["fail", "waived", "pass"]
Verdict = Literal["fail", "incomplete", "pass"]
# After an edit upstream: whether a layer is tested on the other rows that the ref's settings pass on, or cannot be.
Rerouting = Literal["restored", "unknown"]
STATUSES: tuple[Status, ...] = get_args(Status)  # in the order that reports list them
_FRAGILE = 8  # a pass is fragile when more than this many of the 64 half samples fail


class Explanation(NamedTuple):
    """Why a check fails. The headline finishes a sentence that starts with the class.

    Classes that fail for one reason have the same headline and remedy, so their own figures belong in the details.
    """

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
    other_level: str = ""  # a further remedy: the level at which this class would pass


class ClassResult(NamedTuple):
    """A tuple, since a layer may have many thousands, and each is copied and pickled."""

    name: str
    target: Target
    line: int
    held_out: Counts
    threshold: float | None = None
    all_rows: Counts | None = None  # at the threshold
    fold_thresholds: Sequence[float | None] = ()
    verified: tuple[Verified, ...] = ()  # at a locked threshold, each goal
    recall_swing: float | None = None
    refuted: bool = False  # whether held-out rows refute the goal
    meets_target: bool = False  # whether the calibration's own checks pass
    effective_rows: float | None = None
    sampling_unknown: bool = False  # whether `sampled_by` would tighten its bound
    portable_threshold: float | None = None
    diagnosis: Diagnosis | None = None
    suggestion: Suggestion | None = None
    failing_halves: int | None = None  # of 64; counted only for a class that meets its target
    headroom: float | None = None  # the best level at which nearly all half samples pass
    false_positives: FalsePositives | None = None
    lost_upstream: int | None = None  # in a cascade, the positives that never reach this layer
    shipped: Shipped | None = None
    slices: Sequence[Cell] = ()
    picture: Picture | None = None
    snapshot: Snapshot | None = None
    change: Change | None = None
    behind: bool = False
    stale: bool = False
    vanished: bool = False  # only the baseline has it, so nothing was measured
    findings: Sequence[Finding] = ()
    waiver: Waiver | None = None  # only one that excuses the findings
    notes: Sequence[str] = ()

    @property
    def positives(self) -> int:
        return self.held_out.tp + self.held_out.fn

    @property
    def negatives(self) -> int:
        return self.held_out.fp + self.held_out.tn

    @property
    def locked(self) -> bool:
        return bool(self.verified)

    @property
    def trial(self) -> Trial:
        """A locked threshold counts as found where it shows every goal, with enough support."""
        tally = self.held_out.tally
        shown = all(found.shown and tally.support >= self.target.min_support for found in self.verified)
        threshold = self.threshold if shown else None
        return Trial(threshold, self.fold_thresholds, self.recall_swing, self.refuted, tally.outcomes)

    @property
    def swing(self) -> float | None:
        return swing_of(self.fold_thresholds)

    @property
    def failed(self) -> list[CheckName]:
        return sorted({finding.check for finding in self.findings}, key=CHECK_NAMES.index)

    @property
    def status(self) -> Status:
        return "pass" if not self.findings else "waived" if self.waiver else "fail"

    @property
    def fragile(self) -> bool | None:
        """Whether an equally good retrain may well lose its pass. None where that was not worked out."""
        if self.meets_target and self.failing_halves is None:
            return None
        return (self.failing_halves or 0) > _FRAGILE

    @property
    def mixed_up(self) -> bool:
        """Whether it fails for a fault of the file or the config. Adopting that would only hide it."""
        diagnosis = self.diagnosis
        return diagnosis is not None and (diagnosis.cause in ("swapped", "reversed") or diagnosis.absent)

    @property
    def dropped(self) -> bool:
        return self.change is not None and self.change.state == "dropped"

    @property
    def edited(self) -> bool:
        """Whether its settings differ from those of its baseline."""
        before = self.change and self.change.before
        return bool(before and self.snapshot and self.snapshot.settings_changed_since(before))

    @property
    def ships(self) -> bool:
        """Whether it belongs in the policy. A failure of `shipped` is about the old policy, which the new one mends."""
        return all(finding.check == "shipped" for finding in self.findings)

    @property
    def has_rates(self) -> bool:
        """Without a threshold, or with none in any fold, its held-out rates say nothing, and are shown as dashes."""
        return self.threshold is not None and (self.locked or bool(self.found_thresholds))

    @property
    def fires_on_every_row(self) -> bool:
        return self.all_rows is not None and self.all_rows.fn == 0 and self.all_rows.tn == 0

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
        now, shipped = self.all_rows.tally.outcomes, self.shipped.counts.tally.outcomes
        return (now.tp - shipped.tp) / (now.tp + now.fn)


@dataclass(frozen=True, slots=True)
class LayerResult:
    name: str
    file: str  # of the config; empty for a call from Python
    line: int
    error: str | None = None
    classes: list[ClassResult] = field(default_factory=list)
    unreached: bool = False  # no test fed it, or its one test did not run
    not_judged: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    # What was read.
    rows: int = 0
    fold_names: list[str] = field(default_factory=list)
    floor: float | None = None
    reading: str = ""  # the layout, and what each column was taken for
    left_out: dict[str, int] = field(default_factory=dict)  # rows and cells not used, by reason
    unused_columns: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)
    known_classes: list[str] = field(default_factory=list)  # the scored ones, then labels without scores
    scored_classes: dict[str, None] = field(default_factory=dict)  # an ordered set
    sparse: bool = False  # whether rows name their own classes, so that a rare one may be absent by chance
    labels: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # signs that the config reads the file wrongly
    ignored: list[str] = field(default_factory=list)
    grouped: bool = False  # whether its bounds allow for rows that share a group
    only_detections: bool = False  # whether what the model never proposed is missing from its rows
    lists_rows: bool = False  # whether `pytest-shipgate rows` can show them

    # How it is served.
    lower_is_better: bool = False
    hard_labels: bool = False
    decide: Literal["argmax"] | None = None
    after: Place | None = None
    routed: int | None = None  # the rows that reach it, in a cascade
    cut_off: bool = False  # whether the policy leaves out a class on the way to it
    rerouting: Rerouting | None = None
    unknown_upstream: int = 0  # its rows that the layer before it lacks
    unscored_labels: list[str] = field(default_factory=list)  # those that are meant for it, and are not gated
    coverage: Coverage | None = None
    origin: Origin | None = None
    not_shipped: list[str] = field(default_factory=list)
    shipped_not_gated: list[str] = field(default_factory=list)

    # As a whole, beside its baseline.
    against: str | None = None  # the git ref compared with
    review: list[str] = field(default_factory=list)  # what the working baseline accepted since that ref
    change: LayerChange | None = None
    findings: list[Finding] = field(default_factory=list)
    waiver: Waiver | None = None  # only one that excuses those findings

    @property
    def judged(self) -> bool:
        return not (self.error or self.unreached)

    @property
    def broken(self) -> bool:
        """Whether its error fails this run. One whose test did not run only leaves the run incomplete."""
        return bool(self.error) and not self.unreached

    @property
    def fails_as_a_whole(self) -> bool:
        return bool(self.findings) and self.waiver is None

    def title(self, result: ClassResult) -> str:
        return printable(f"{self.name} / {result.name}" if self.name else result.name)

    def message(self, result: ClassResult | None = None) -> str:
        """Why a class fails, or the layer as a whole, and what to do. Every line is printable."""
        subject = result or self
        lines = []
        for finding in subject.findings:
            remedy = finding.remedy + finding.other_level
            if self.file:
                waive = ", or waive it" if finding.waivable and not subject.waiver else ""
                remedy += f"{waive} ({self.file}:{subject.line})"
            lines.append(f"{self.title(result) if result else self.name} {finding.headline}.")
            lines += [f"  {line}" for line in (*finding.details, f"{remedy}.")]
        lines += [f"  {note}" for note in (result.notes if result else ())]
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, slots=True)
class GateResult:
    layers: list[LayerResult]
    updating: bool = False  # whether the run rewrites the baseline
    against: str | None = None  # the git ref compared with
    review: list[str] = field(default_factory=list)  # what was loosened or removed since that ref
    notes: list[str] = field(default_factory=list)
    tracked: bool = False  # whether it has a baseline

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
        if self.tally["fail"] or any(layer.broken or layer.fails_as_a_whole for layer in self.layers):
            return "fail"
        return "pass" if self.complete else "incomplete"


def serving_of(lower_is_better: bool, hard_labels: bool, decide: str | None, after: Place | None) -> dict[str, Any]:
    """How a layer is served, as a policy file states it."""
    return {
        "rule": policy.HARD_LABELS if hard_labels else policy.LOWER if lower_is_better else policy.HIGHER,
        "decide": decide or "each",
        "after": after and {"layer": after.layer, "class": after.name},
    }


def swing_of(fold_thresholds: Sequence[float | None]) -> float | None:
    found = [threshold for threshold in fold_thresholds if threshold is not None]
    return min(max(found) - min(found), 1.7e308) if found else None  # JSON has no infinity


def failures_first(results: list[ClassResult]) -> list[ClassResult]:
    return sorted(results, key=place_in_reports)


def place_in_reports(result: ClassResult) -> tuple[int, bool]:
    """Among failures, what dropped comes first."""
    return STATUSES.index(result.status), not result.dropped

"""What a run found. Every report is drawn from these. They hold no rows, and are never changed in place."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pytest_shipgate import policy
from pytest_shipgate.config.settings import CHECK_NAMES, NAMED_ONLY, CheckName, Place, Target, Waiver
from pytest_shipgate.measurements import Advice, Coverage, Measurement, ReviewFigures
from pytest_shipgate.snapshots import Change, LayerChange, Origin
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.search import Calibration
from pytest_shipgate.text import printable

Status = Literal["fail", "waived", "pass"]
Verdict = Literal["fail", "incomplete", "pass"]
# After an edit upstream: whether a layer is tested on the other rows that the ref's settings pass on, or cannot be.
Rerouting = Literal["restored", "unknown"]
STATUSES: tuple[Status, ...] = get_args(Status)  # in the order that reports list them
FRAGILE_OVER = 8  # a pass is fragile when more than this many of the 64 half samples fail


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
    in_production: bool = False  # a slice fails at the threshold that runs today, which a new policy replaces
    excused: bool = False  # by a waiver, or since the class is behind or kept

    @property
    def waiver_remedy(self) -> str:
        """The last of its remedies. It names a check that a waiver has to name."""
        return f"or waive `{self.check}`" if self.check in NAMED_ONLY else "or waive it"


class ClassResult(NamedTuple):
    """One class: what was measured, how that stands beside the baseline, and what the checks found."""

    name: str
    target: Target
    line: int
    measured: Measurement

    change: Change | None = None
    behind: bool = False  # it misses its goal and is not in the policy, which an adopted gate allows
    kept: bool = False  # it misses its goal and stays in the policy, since it shipped before
    review_behind: bool = False  # these two say the same of its review tier
    review_kept: bool = False
    left_policy: bool = False  # the baseline shipped it, and this run does not
    stale: bool = False
    vanished: bool = False  # only the baseline has it, so nothing was measured

    findings: Sequence[Finding] = ()
    waiver: Waiver | None = None  # only one that excuses the findings
    notes: Sequence[str] = ()

    @property
    def calibration(self) -> Calibration:
        return self.measured.calibration

    @property
    def threshold(self) -> float | None:
        """The threshold to ship."""
        return self.calibration.threshold

    @property
    def held_out(self) -> Counts:
        return self.calibration.held_out

    @property
    def advice(self) -> Advice:
        return self.measured.advice

    def with_measured(self, **changed: Any) -> ClassResult:
        """Return the result with some fields of its measurement replaced."""
        return self._replace(measured=self.measured._replace(**changed))

    @property
    def positives(self) -> int:
        return self.held_out.tp + self.held_out.fn

    @property
    def negatives(self) -> int:
        return self.held_out.fp + self.held_out.tn

    @property
    def locked(self) -> bool:
        return bool(self.measured.verified)

    @property
    def failed(self) -> list[CheckName]:
        return sorted({finding.check for finding in self.findings}, key=CHECK_NAMES.index)

    @property
    def status(self) -> Status:
        return "pass" if not self.findings else "waived" if self.waiver else "fail"

    @property
    def fragile(self) -> bool | None:
        """Whether an equally good retrain may well lose its pass. None where that was not worked out."""
        if self.measured.meets_target and self.measured.failing_halves is None:
            return None
        return (self.measured.failing_halves or 0) > FRAGILE_OVER

    @property
    def mixed_up(self) -> bool:
        """Whether it fails for a fault of the file or the config. Adopting that would only hide it."""
        diagnosis = self.advice.diagnosis
        return diagnosis is not None and (diagnosis.cause in ("swapped", "reversed") or diagnosis.absent)

    @property
    def dropped(self) -> bool:
        return self.change is not None and self.change.state == "dropped"

    @property
    def misses_goal_or_dropped(self) -> bool:
        """Whether it misses its own target or that of its review tier, or has dropped since the baseline."""
        review = self.measured.review
        return self.dropped or not self.measured.meets_target or bool(review and not review.measured.meets_target)

    @property
    def lost_ground(self) -> bool:
        """Whether it has a drop that no update accepts. Its advice is then about that change."""
        return self.change is not None and self.dropped and not self.change.accepted

    @property
    def edited(self) -> bool:
        """Whether its settings differ from those of its baseline."""
        before, now = self.change and self.change.before, self.measured.snapshot
        return bool(before and now and now.settings_changed_since(before))

    @property
    def ships(self) -> bool:
        """Whether it belongs in the policy."""
        return self.holds_goals and all(found.excused for found in self.findings if found.check in NAMED_ONLY)

    @property
    def holds_goals(self) -> bool:
        """Whether its goals and limits let it ship, with its review tier or without.

        A failure in production is mended by the new policy.
        """
        for finding in self.findings:
            if finding.check in NAMED_ONLY or finding.check in ("shipped", "review") or finding.in_production:
                continue
            if not self.kept or finding.check == "slices":
                return False
        return True

    @property
    def holds_review(self) -> bool:
        """Whether it has a review tier that is good to ship with it."""
        review = self.measured.review
        return review is not None and self.holds_goals and (review.measured.meets_target or self.review_kept)

    @property
    def review(self) -> ReviewFigures | None:
        """The figures of its review tier, if its target has one."""
        if self.target.review is None or self.vanished:
            return None
        return self.measured.review.figures() if self.measured.review else ReviewFigures()

    @property
    def has_rates(self) -> bool:
        """Without a threshold, or with none in any fold, its held-out rates say nothing, and are shown as dashes."""
        return self.threshold is not None and (self.locked or bool(self.calibration.found_thresholds))

    @property
    def fires_as_in_production(self) -> bool:
        """Whether the threshold in production decides these rows as the threshold to ship does."""
        now, shipped = self.calibration.all_rows, self.measured.shipped
        return now is not None and shipped is not None and (now.tp, now.fp) == (shipped.counts.tp, shipped.counts.fp)

    @property
    def fires_on_every_row(self) -> bool:
        counts = self.calibration.all_rows
        return counts is not None and counts.fn == 0 and counts.tn == 0

    @property
    def fold_range(self) -> tuple[float, float, float] | None:
        """The lowest, mean and highest fold threshold."""
        if not (found := self.calibration.found_thresholds):
            return None
        mean = sum(threshold / len(found) for threshold in found)
        return min(found), min(max(mean, min(found)), max(found)), max(found)

    @property
    def recall_gain(self) -> float | None:
        """The recall that moving from the shipped threshold to the calibrated one adds, on all rows."""
        now, shipped = self.calibration.all_rows, self.measured.shipped
        if now is None or shipped is None:
            return None
        return (now.weight("tp") - shipped.counts.weight("tp")) / (now.weight("tp") + now.weight("fn"))


@dataclass(frozen=True, slots=True)
class LayerResult:
    """One layer: its classes, how it was read and is served, and how it stands as a whole."""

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
    misreadings: list[str] = field(default_factory=list)  # those that could flatter the model, and so fail `reading`
    ignored: list[str] = field(default_factory=list)
    grouped: bool = False  # whether its bounds allow for rows that share a group
    grouped_by_user: bool = False  # whether a `group` column made those groups, and not `time` alone
    positive_labels: tuple[str, ...] = ()  # those that `positive` names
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
    coverage: Coverage | None = None
    review_rate: float | None = None  # the share of rows that any class sends to review
    origin: Origin | None = None
    not_shipped: list[str] = field(default_factory=list)
    shipped_not_gated: list[str] = field(default_factory=list)

    # As a whole, beside its baseline.
    against: str | None = None  # the git ref compared with
    adopted: bool = False  # whether the gate keeps the classes that ship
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
        """Say why a class fails, or the layer as a whole, and what to do. Every line is printable."""
        subject = result or self
        lines = []
        for finding in subject.findings:
            remedy = finding.remedy + finding.other_level
            if finding.waivable and self.file and not subject.waiver:
                remedy += f", {finding.waiver_remedy}"
            elif finding.waivable and ", or " not in remedy:  # a waiver is no option, so another one is the last
                remedy = ", or ".join(remedy.rsplit(", ", 1))
            if self.file:
                remedy += f" ({self.file}:{subject.line})"
            lines.append(f"{self.title(result) if result else self.name} {finding.headline}.")
            lines += [f"  {line}" for line in (*finding.details, f"{remedy}.")]
        lines += [f"  {note}" for note in (result.notes if result else ())]
        return "\n".join(map(printable, lines))


@dataclass(frozen=True, slots=True)
class GateResult:
    """One run of the gate."""

    layers: list[LayerResult]
    updating: bool = False  # whether the run rewrites the baseline
    against: str | None = None  # the git ref compared with
    review: list[str] = field(default_factory=list)  # what was loosened or removed since that ref
    notes: list[str] = field(default_factory=list)
    tracked: bool = False  # whether it has a baseline
    run_failure: str | None = None  # why pytest's run is not green, where the gate itself passes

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
        if self.run_failure or self.tally["fail"] or any(one.broken or one.fails_as_a_whole for one in self.layers):
            return "fail"
        return "pass" if self.complete else "incomplete"


def serving_of(lower_is_better: bool, hard_labels: bool, decide: str | None, after: Place | None) -> dict[str, Any]:
    """Say how a layer is served, as a policy file states it."""
    return {
        "rule": policy.HARD_LABELS if hard_labels else policy.LOWER if lower_is_better else policy.HIGHER,
        "decide": decide or "each",
        "after": after and {"layer": after.layer, "class": after.name},
    }


def failures_first(results: list[ClassResult]) -> list[ClassResult]:
    return sorted(results, key=place_in_reports)


def place_in_reports(result: ClassResult) -> tuple[int, bool]:
    """Return the key by which reports sort classes. Among failures, what dropped comes first."""
    return STATUSES.index(result.status), not result.dropped

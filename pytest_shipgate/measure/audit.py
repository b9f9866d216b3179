"""Grading a deployed layer on rows from production: which rows fire, which rates they can give, and the verdicts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.settings import Layer, Target
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.deployed import DeployedLayer, Tier
from pytest_shipgate.measure.firing import columns_of, mask_scores
from pytest_shipgate.measure.labelling import Labelling
from pytest_shipgate.read.production import Production
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.audit import Graded, Verdict, grade, refuting_confidence
from pytest_shipgate.stats.bounds import EXACT
from pytest_shipgate.stats.counts import Counts, count_at
from pytest_shipgate.stats.goals import FPR, PRECISION, RATES, RECALL, Goal, Rate, RateKey
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.stats.search import Search
from pytest_shipgate.text import goal as level
from pytest_shipgate.text import listed

_MISSED_BY_CHANCE = 3  # a sample lacks every one of so many expected rows one time in twenty

_NO_SCORES = "the files have no scores of this class, so it is not graded. Give them, or name them with --score."
_NO_LABELS = "no row has a label, so only the fire rate is given."
_ONLY_FIRED = (
    "only rows that fired have labels, so there is no recall or false-positive rate. Label a random sample of the "
    "other rows too, and give each labelled row its --weight."
)
_LOPSIDED = (
    "whether a row has a label depends on whether it fired, so there is no recall or false-positive rate. "
    "Give each labelled row its --weight."
)
_LOPSIDED_FIRED = (
    "the labelled rows are no random sample of those that fired, so there is no precision. "
    "Label rows at random, or give each labelled row its --weight."
)
_BY_SCORE = "rows that were chosen by score give a recall or a false-positive rate only with a --weight."
_BY_LABEL = "rows that were chosen by label give a precision only with a --weight or a --prevalence."
_JUDGED = "only predictions were judged, so the rows that were missed, or rightly left alone, are not known."
_ONE_LABEL = "a `prevalence` needs both positives and negatives, so there is no precision."
_MISREAD = "the rows may be misread in a way that flatters the model, so the goal is not taken to hold."


@dataclass
class TierAudit:
    """What production says of one threshold. A review tier's rates are of the rows that are acted on or reviewed."""

    tier: Tier
    fired: int  # of a review tier: the rows in its queue
    fire_rate: float | None  # None for a class that the files lack
    goals: list[Graded]
    labelled: int = 0  # of the rows that reach the threshold
    rates: dict[RateKey, float | None] = field(default_factory=dict)  # only those that the labels can give

    @property
    def verdict(self) -> Verdict:
        return _worst(graded.verdict for graded in self.goals)


class ClassAudit(NamedTuple):
    """What production says of one class."""

    name: str
    act: TierAudit
    review: TierAudit | None

    @property
    def verdict(self) -> Verdict:
        return _worst(tier.verdict for tier in (self.act, self.review) if tier)


class Audit(NamedTuple):
    """What production says of one layer."""

    layer: str
    rows: int
    labelled: int
    reading: str
    classes: list[ClassAudit]
    review_rate: float | None  # the share of rows that any class sends to review
    notes: list[str]

    @property
    def verdict(self) -> Verdict:
        return _worst(each.verdict for each in self.classes)


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    """Combine verdicts. Without any, nothing is decided."""
    found = set(verdicts)
    if "refuted" in found:
        return "refuted"
    return "holds" if found == {"holds"} else "undecided"


def served_scores(deployed: DeployedLayer, data: Dataset) -> Iterator[tuple[str, Ints, Floats]]:
    """Yield each shipped class that the rows score: its name, the samples on which it may fire, and their scores."""
    layer = Layer(deployed.name, Target(), file="the policy", decide="argmax" if deployed.argmax else None)
    everyone = np.arange(len(data.samples.population))
    for batch in mask_scores(data, layer, None).scores.batches():
        for name, sample, score in columns_of(batch):
            if name in deployed.classes:
                yield name, everyone if sample is None else sample, np.asarray(score, np.float64)
    if data.sparse:  # rows name their own classes, so one that none names has not fired
        for name in deployed.classes.keys() - set(data.scores.names):
            yield name, everyone[:0], np.empty(0)


def audit_layer(
    deployed: DeployedLayer, production: Production, sampled_by: str | None = None, prevalence: float | None = None
) -> Audit:
    """Grade each class of a layer. `sampled_by` and `prevalence` describe the rows, and not the gate's."""
    return _Auditor(deployed, production, sampled_by, prevalence).audit()


class _Auditor:
    """Grades the classes of one layer, and holds what they share."""

    def __init__(
        self, deployed: DeployedLayer, production: Production, sampled_by: str | None, prevalence: float | None
    ) -> None:
        self._deployed, self._production = deployed, production
        self._sampled_by, self._prevalence = sampled_by, prevalence
        self._population = production.every.samples.population
        self._goal_count = sum(len(tier.goals) for tier in (*deployed.classes.values(), *deployed.reviews.values()))
        self._notes: dict[str, dict[str, None]] = {}  # the classes that each is about
        self._labelling = Labelling(production) if production.labelled else None
        self._as_labelled = np.full(len(self._population), -1)
        self._as_labelled[production.position] = np.arange(len(production.position))
        self._top_is_unsure = False
        self._refuse_missing_scores()

        # On how many classes each row is acted, and whether any sends it to review.
        self._acting, self._queued = np.zeros(len(self._population), np.int32), np.zeros(len(self._population), bool)
        for name, sample, score in served_scores(deployed, production.every):
            acts = score >= deployed.classes[name].threshold
            self._acting[sample[acts]] += 1
            if review := deployed.reviews.get(name):
                self._queued[sample[~acts & (score >= review.threshold)]] = True
        self._silent = (self._acting == 0) & ~self._queued

    def _refuse_missing_scores(self) -> None:
        """Refuse rows that cannot be decided as the service decided them."""
        data, shipped = self._production.every, self._deployed.classes
        scored = set(data.scores.names)
        missing = [name for name in shipped if name not in scored]
        if len(missing) == len(shipped) and scored.isdisjoint(self._deployed.policy.classes(self._deployed.name)):
            raise DataError(
                f"The scores are of {listed(data.scores.names, 5)}, and the policy's classes are {listed(shipped, 5)}. "
                "Check --layer, or name the classes of numbered scores with `class_names`."
            )
        if not self._deployed.argmax or data.sparse:
            return
        if missing := missing + [name for name in self._deployed.rivals or () if name not in scored]:
            raise DataError(
                f"Only a row's top class fires in this layer, and the files have no scores of {listed(missing, 5)}, "
                "so the top is not known. Give every class's score."
            )
        unscored = [name for name in self._deployed.policy.classes(self._deployed.name) if name not in scored]
        if unscored and self._deployed.rivals is None:  # an older policy does not say whether the model scores them
            self._top_is_unsure = True
            self._production.notes.append(
                f"The files have no scores of {listed(unscored, 5)}, which may compete for the top, so no goal is "
                "taken to hold. Give those scores, or write the policy again with this release."
            )

    def audit(self) -> Audit:
        deployed, production = self._deployed, self._production
        served = served_scores(deployed, production.every)
        found = {name: self._class(name, sample, score) for name, sample, score in served}
        classes = [found.get(name) or self._missing(name) for name in deployed.classes]
        data = production.labelled or production.every
        notes = [*production.notes, *(doubt.message for doubt in data.doubts)]
        if deployed.after:
            notes.append(
                f"This layer comes after {deployed.after}, and every row with a score is taken to have been passed on "
                "to it. Leave out the others. Its goals are end to end, and what was not passed on is not seen here, "
                "so a recall goal cannot hold, and an `fpr` goal cannot be refuted."
            )
        for note, names in self._notes.items():
            about_all = len(names) == len(classes)
            notes.append(note[0].upper() + note[1:] if about_all else f"{listed(names, 5)}: {note}")
        labelled = production.labelled.samples.population.rows if production.labelled else 0
        roles = ", ".join(f"{role}: {column}" for role, column in data.roles.items() if column)
        reading = f"{data.scores.layout} layout; {roles}"
        queue = self._share(np.flatnonzero(self._queued)) if deployed.reviews else None
        return Audit(deployed.name, self._population.rows, labelled, reading, classes, queue, notes)

    def _note(self, name: str, note: str) -> None:
        self._notes.setdefault(note, {})[name] = None

    def _missing(self, name: str) -> ClassAudit:
        """Report a class that has no scores in the files."""
        self._note(name, _NO_SCORES)
        act, review = self._deployed.classes[name], self._deployed.reviews.get(name)
        return ClassAudit(name, _ungraded(act, 0, None), review and _ungraded(review, 0, None))

    def _class(self, name: str, sample: Ints, score: Floats) -> ClassAudit:
        act, review = self._deployed.classes[name], self._deployed.reviews.get(name)
        acts = score >= act.threshold
        audits = [_ungraded(act, self._rows(sample[acts]), self._share(sample[acts]))]
        if review:
            queue = sample[~acts & (score >= review.threshold)]
            audits.append(_ungraded(review, self._rows(queue), self._share(queue)))
        if not act.goals:
            self._note(name, "the policy records no goal.")
        if self._production.labelled is None:
            self._note(name, _NO_LABELS)
        else:
            scores = self._labelled_scores(name, sample, score, self._production.labelled)
            for audit in audits:
                threshold = min(act.threshold, audit.tier.threshold)
                withheld = self._withheld(name, scores, sample[score >= threshold], score[score >= threshold])
                if audit.tier is review and not audit.fired and RECALL in withheld:  # the queue may not be logged
                    withheld.setdefault(PRECISION, "no row is in the review queue. If some were, add them.")
                self._grade(name, audit, scores, threshold, withheld)
        return ClassAudit(name, audits[0], audits[1] if review else None)

    def _rows(self, sample: Ints) -> int:
        counts = self._population.counts_of(sample)
        return len(sample) if counts is None else int(counts.sum())

    def _share(self, sample: Ints) -> float:
        """Return the share of all rows that some samples make up."""
        if (weights := self._production.weights) is None:
            return self._rows(sample) / max(self._population.rows, 1)
        return float(weights[sample].sum() / weights.sum())

    def _labelled_scores(self, name: str, sample: Ints, score: Floats, data: Dataset) -> ClassScores:
        """Join a class's scores on the labelled rows with their truth."""
        population, own = data.samples.population, self._as_labelled[sample]
        known = data.truth.judged(name)
        if known is None and len(hidden := data.truth.hidden(name)):
            known = np.delete(np.arange(len(population)), hidden)
        # Production's own mix is what an audit is there to see, so the gate's prevalence does not replace it.
        prevalence = self._prevalence
        if prevalence is None and self._sampled_by == "label" and population.weights is None:
            prevalence = self._deployed.classes[name].prevalence
        positives = data.truth.positives(name)
        return ClassScores(score[own >= 0], positives, population, -np.inf, own[own >= 0], known, prevalence)

    def _withheld(self, name: str, scores: ClassScores, fired: Ints, fired_score: Floats) -> dict[Rate, str]:
        """Find the rates that the labelled rows would give wrongly, each with the reason."""
        data, labelling, position = self._production.labelled, self._labelling, self._production.position
        assert data is not None
        assert labelling is not None
        known = np.arange(len(position)) if scores.known is None else scores.known
        fires, is_weighted = self._mask(fired), scores.population.weights is not None
        if self._sampled_by == "label" or self._prevalence is not None:  # then scores had no part in the choice
            if scores.prevalence is not None and not (scores.positive_count and scores.negative_count):
                return {PRECISION: _ONE_LABEL}
            if self._sampled_by == "label" and data.truth.judged(name) is None:
                return {} if scores.weighted else {PRECISION: _BY_LABEL}

        withheld: dict[Rate, str] = {}
        if data.truth.judged(name) is not None:
            withheld = dict.fromkeys([RECALL, FPR] if data.judged_only else [FPR], _JUDGED)
        elif self._has_only_fired_rows(position[known], fires):
            withheld = dict.fromkeys([RECALL, FPR], _ONLY_FIRED)
        elif labelling.is_lopsided(known, fires) or labelling.is_lopsided(known, self._silent):
            withheld = dict.fromkeys([RECALL, FPR], _LOPSIDED)
        elif self._sampled_by == "score" and not is_weighted:
            withheld = dict.fromkeys([RECALL, FPR], _BY_SCORE)
        if withheld and scores.prevalence is not None:  # a precision at a prevalence is made from the other two
            return {PRECISION: withheld[FPR], **withheld}
        if len(fired):
            surer = self._mask(fired[fired_score > np.median(fired_score)])
            splits = (surer, self._acting > 1, self._acting > 0)
            if any(labelling.is_lopsided(known, marked, among=fires) for marked in splits):
                return dict.fromkeys([RECALL, FPR], _LOPSIDED) | withheld | {PRECISION: _LOPSIDED_FIRED}
        return withheld

    def _mask(self, sample: Ints) -> Bools:
        mask = np.zeros(len(self._population), bool)
        mask[sample] = True
        return mask

    def _has_only_fired_rows(self, known: Ints, fires: Bools) -> bool:
        """Say whether the labels, or the files themselves, leave out the rows on which nothing fired."""
        if fires[known].all():
            return True
        if self._silent[known].any():
            return False
        # Some layers fire on every row, and then nothing is left out.
        if self._deployed.silent is None:
            return True
        return max(self._deployed.silent, float(self._silent.mean())) * self._rows(known) > _MISSED_BY_CHANCE

    def _grade(
        self, name: str, audit: TierAudit, scores: ClassScores, threshold: float, withheld: dict[Rate, str]
    ) -> None:
        """Fill in the rates and the verdicts of one threshold."""
        tier, search, counts = audit.tier, Search(scores), count_at(scores, threshold)
        refuting = refuting_confidence(tier.confidence, self._goal_count)
        audit.labelled = counts.fired
        audit.rates = {key: counts.rate(rate) for key, rate in RATES.items() if rate not in withheld}
        for reason in withheld.values():
            self._note(name, reason)
        for index, goal in enumerate(tier.goals):
            if goal.rate not in withheld:
                graded = grade(search, counts, goal, threshold, tier.confidence, refuting)
                audit.goals[index] = self._trusted(name, graded)
        for limit in tier.limits:
            if limit.rate not in withheld:
                self._check_limit(name, limit, counts, refuting)
        if tier.prevalence is not None and not scores.weighted and not withheld:
            self._note(
                name,
                f"the gate assumed a `prevalence` of {level(tier.prevalence)}, and these rows are taken to have "
                "production's own. If they were chosen by their labels, pass --sampled-by label.",
            )

    def _check_limit(self, name: str, limit: Goal, counts: Counts, confidence: float) -> None:
        """Note a limit that the rows refute. The gate gave no bound for it, so it raises no alarm."""
        if counts.rate(limit.rate) is not None and counts.refutes(limit, confidence, EXACT):
            self._note(name, f"the {limit.rate.words} is past its limit, `{limit.rate.limit_key}: {limit.level:g}`.")

    def _trusted(self, name: str, graded: Graded) -> Graded:
        """Take back a verdict that the rows cannot carry."""
        assert self._production.labelled is not None
        rate, undecided = graded.goal.rate, graded._replace(verdict="undecided", more_labels=None, too_close=False)
        if graded.verdict == "holds" and any(rate in doubt.flatters for doubt in self._production.labelled.doubts):
            self._note(name, _MISREAD)
            return undecided
        if graded.verdict == "holds" and self._top_is_unsure:
            return undecided
        if graded.drifted:
            self._note(name, "its errors grow with time, and the latest quarter of the rows does not show the goal.")
        # The rows that were not passed on would lower both rates.
        if self._deployed.after and rate.monotone:
            settled = "holds" if rate.lower_is_better else "refuted"
            return graded if graded.verdict == settled else undecided
        return graded


def _ungraded(tier: Tier, fired: int, fire_rate: float | None) -> TierAudit:
    return TierAudit(tier, fired, fire_rate, [Graded(goal) for goal in tier.goals])

"""Measuring one layer: each of its classes, and what can be said of it as a whole."""

from __future__ import annotations

import math
from collections.abc import Iterator

from pytest_shipgate.checks.advice import EQUALLY_COMMON
from pytest_shipgate.config.parse import InProduction, goal_problem, read_policy
from pytest_shipgate.config.settings import Layer, matches
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.copies import has_copies
from pytest_shipgate.measure.diagnosis import mark_swapped_columns
from pytest_shipgate.measure.firing import ClassReader, could_flatter
from pytest_shipgate.measure.one_class import Measurer, ReportNeeds, Tracking
from pytest_shipgate.measure.periods import QuarterCounter, TimeHint
from pytest_shipgate.progress import Progress
from pytest_shipgate.results import ClassResult, LayerResult, serving_of
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.stats.goals import PRECISION
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.text import did_you_mean, listed, quoted

_SAME_MIX = 2  # times; classes that are rescaled more unequally than this change the mix of the negatives


def measure_layer(
    layer: Layer, data: Dataset, routed: Bools | None, needs: ReportNeeds, tracking: Tracking | None, progress: Progress
) -> LayerResult:
    """Measure every gated class. `data` has masked scores. With `tracking`, each class gets a snapshot."""
    ignored = [name for name in data.classes if layer.ignores(name)]
    names = gated_classes(layer, data)
    inputs, policy = list(data.inputs), InProduction()
    if layer.shipped_policy is not None:
        inputs.append(layer.source.folder / layer.shipped_policy)
        serving = serving_of(data.lower_is_better, data.hard_labels, layer.decide, layer.after)
        policy = read_policy(inputs[-1], layer.shipped_policy, layer.name, serving, layer.renamed_from)
    reader = ClassReader(layer, data, progress)
    measurer = Measurer(layer, data, needs, tracking, policy, routed)
    copied, repeats_in_order = {}, bool(data.roles.keys() & {"group", "count"})
    quarters, time_hint = QuarterCounter(data), TimeHint(data)

    def measure(name: str, scores: ClassScores) -> ClassResult:
        result = measurer.measure(name, scores)
        copied[name] = not repeats_in_order and has_copies(scores)
        time_hint.look_at(name, result.target.goal, scores)
        if review := result.measured.review:
            result = result.with_measured(review=review.with_measured(periods=quarters.count(review.measured, scores)))
        return result.with_measured(periods=quarters.count(result.measured, scores))

    measured = reader.map(names, measure, measurer.restart)
    population, doubts = data.samples.population, [doubt.message for doubt in data.doubts if not layer.fed]
    classes = mark_swapped_columns(list(measured.values()), population.rows)
    return LayerResult(
        layer.name,
        layer.file,
        layer.line,
        classes=classes,
        rows=population.rows,
        fold_names=data.samples.fold_names,
        floor=reader.floor if reader.floor > -math.inf else None,
        reading=data.reading,
        left_out=data.left_out | ({"blank scores, taken as unscored": reader.blanks} if reader.blanks else {}),
        unused_columns=data.unused_columns,
        ignored=ignored,
        not_shipped=[c.name for c in classes if c.measured.shipped is None] if layer.shipped_policy is not None else [],
        shipped_not_gated=[name for name in policy.thresholds if name not in measured],
        misreadings=_misreadings(layer, data, [name for name in names if copied[name]]),
        doubts=[*doubts, *time_hint.warnings()],
        notes=[
            *(note for note in data.notes if note not in doubts),
            *_notes(layer, data, classes, tracked=tracking is not None),
        ],
        inputs=inputs,
        known_classes=data.classes,
        scored_classes=dict.fromkeys(data.scores.names),
        sparse=data.sparse,
        labels=data.truth.names,
        grouped=population.grouped,
        grouped_by_user=population.untimed.grouped,
        positive_labels=tuple(layer.source.positives),
        lower_is_better=data.lower_is_better,
        hard_labels=data.hard_labels,
        only_detections=data.judged_only,
        lists_rows=not layer.fed and population.counts is None,
        decide=layer.decide,
        after=layer.after,
        routed=None if routed is None else int(routed.sum()),
        coverage=measurer.coverage.shares() if measurer.coverage else None,
        review_rate=measurer.queue.share(),
    )


def measure_snapshots(layer: Layer, data: Dataset, tracking: Tracking, progress: Progress) -> dict[str, Snapshot]:
    """Take a snapshot of each class that the layer names, in a baseline's own format and windows."""
    measurer = Measurer(layer, data, ReportNeeds(advice=False), tracking)
    return ClassReader(layer, data, progress).map(list(layer.classes), measurer.snapshot)


def gated_classes(layer: Layer, data: Dataset) -> list[str]:
    """List the classes to judge, and refuse one that has no usable goal."""
    names = [name for name in dict.fromkeys([*data.classes, *layer.classes]) if not layer.ignores(name)]
    place = f"{layer.file}:{layer.line}"
    if not names:
        raise DataError(f"{place}: every class is ignored, so the gate is empty. Narrow `ignore`, or remove the layer.")
    if not layer.target.goals and (bare := [name for name in names if name not in layer.classes]):
        raise DataError(f"{place}: no goal is set for {listed(bare)}. Set `precision` for the layer, or `ignore` them.")
    for name in names:
        if problem := goal_problem(layer.settings(name).target, data.hard_labels):
            raise DataError(f"{place}: class {listed([name])} {problem}.")
    return names


def _misreadings(layer: Layer, data: Dataset, copied: list[str]) -> list[str]:
    """List the signs that the rows are read in a way that could flatter the model. `copied` are classes."""
    signs = [doubt.message for doubt in data.doubts if could_flatter(doubt, layer, data)]
    signs += _other_mix(layer, data)
    if copied:
        signs.append(
            f"Many rows of {listed(copied, 3)} have the very same score and label, far beyond what coarse scores give. "
            "They seem to be copies, as from oversampling, and each counts as fresh evidence. Keep one of each, or "
            "name each row's original with `columns: {group: NAME}` (in Python, `groups`)."
        )
    return signs


def _notes(layer: Layer, data: Dataset, classes: list[ClassResult], tracked: bool) -> Iterator[str]:
    """Yield what a user may have overlooked in a layer's config. These are guesses, so they fail nothing."""
    known = {*data.classes, *data.truth.names}
    for pattern in layer.ignore:
        if pattern not in known and not any(matches(name, pattern) for name in known):
            yield f"`ignore` has {quoted(pattern)}, which fits no class.{did_you_mean(pattern, data.classes)}"
    for name, settings in layer.classes.items():
        dropped = [goal.key for goal in layer.target.goals if goal.rate not in dict(settings.target.goals)]
        if dropped and len(layer.target.goals) > 1:
            yield f"The goal of {quoted(name)} replaces all the layer's, so it is not held to {listed(dropped)}."
    if drifting := [result.name for result in classes if result.calibration.drifting and result.threshold is not None]:
        yield (
            f"The errors of {listed(drifting)} grow with time, so the threshold to ship is held to the latest quarter "
            "of the rows. The held-out figures are at the folds' thresholds, which are not."
        )
    if _is_balanced(classes) and not any(result.held_out.estimated for result in classes):
        yield EQUALLY_COMMON
    if (
        layer.source.sampled_by
        and data.samples.population.weights is None
        and not any(c.target.prevalence for c in classes)
    ):
        yield "`sampled_by` has no effect without `columns.weight` or a `prevalence`, so the sample is taken as it is."
    if layer.model and not tracked:
        yield "The `stale` check needs a `baseline`, in which the model's hash is kept."


def _other_mix(layer: Layer, data: Dataset) -> list[str]:
    """Say if the prevalences imply another mix of the negatives than the file has."""
    population, truth = data.samples.population, data.truth
    gated = {name for name in data.scores.names if not layer.ignores(name)}
    named = [name for name in truth.names if name in gated or "prevalence" in layer.settings(name).own_keys]
    targets = {name: target for name in named if (target := layer.settings(name).target).prevalence}
    if len(targets) < 2 or len(truth.names) < 3 or not any(PRECISION in target.rates for target in targets.values()):
        return []
    if sum(len(truth.positives(name)) for name in truth.names) > len(population.fold):
        return []  # with several labels a row, the prevalences say nothing of a mix
    weights = population.sample_weights if population.counts is None else population.counts
    sizes = {name: weights[truth.positives(name)].sum() for name in targets}
    factors = [(targets[name].prevalence or 0) / size for name, size in sizes.items() if size]
    if max(factors, default=0) <= _SAME_MIX * min(factors, default=0):
        return []
    return [
        "`prevalence` weighs each class against the rest, and the rest keep this file's mix, though the prevalences "
        "say that production has another. Precision may be too high. In their place, give each row a `weight`: its "
        "class's share of production over its share of the file."
    ]


def _is_balanced(classes: list[ClassResult]) -> bool:
    """Say whether all classes are equally common, where that matters. Only precision depends on it."""
    if not any(PRECISION in result.target.rates for result in classes):
        return False
    sizes = {result.positives for result in classes} | ({classes[0].negatives} if len(classes) == 1 else set())
    return len(sizes) == 1 and 0 not in sizes

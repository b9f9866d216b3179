"""What a user may have overlooked in a layer's config. These are guesses, so they fail nothing."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_shipgate.config.model import Layer, matches
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.results import ClassResult
from pytest_shipgate.stats.goals import PRECISION
from pytest_shipgate.text import did_you_mean, listed, quoted

_SAME_MIX = 2  # times; classes that are rescaled more unequally than this change the mix of the negatives


def layer_notes(layer: Layer, data: Dataset, classes: list[ClassResult], tracked: bool) -> Iterator[str]:
    for pattern in layer.ignore:
        if not any(matches(name, pattern) for name in (*data.classes, *data.truth.names)):
            yield f"`ignore` has {quoted(pattern)}, which fits no class.{did_you_mean(pattern, data.classes)}"
    for name, settings in layer.classes.items() if len(layer.target.goals) > 1 else ():
        if dropped := [goal.key for goal in layer.target.goals if goal.rate not in dict(settings.target.goals)]:
            yield f"The goal of {quoted(name)} replaces all the layer's, so it is not held to {listed(dropped)}."
    if _is_balanced(classes) and not any(result.held_out.estimated for result in classes):
        yield "The classes are equally common here. If production differs, set `prevalence`."
    if (
        layer.source.sampled_by
        and data.samples.population.weights is None
        and not any(c.target.prevalence for c in classes)
    ):
        yield "`sampled_by` has no effect without `columns.weight` or a `prevalence`, so the sample is taken as it is."
    if layer.model and not layer.fed and not tracked:
        yield "The `stale` check needs a `baseline`, in which the model's hash is kept."


def mix_doubts(layer: Layer, data: Dataset) -> list[str]:
    """A prevalence weighs one class against the rest, and leaves the mix of the rest as the file has it."""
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
    """Only precision depends on how common a class is."""
    if not any(PRECISION in result.target.rates for result in classes):
        return False
    sizes = {result.positives for result in classes} | ({classes[0].negatives} if len(classes) == 1 else set())
    return len(sizes) == 1 and 0 not in sizes

"""A later layer of a cascade as production serves it: on the rows that the shipped thresholds upstream pass on."""

from __future__ import annotations

from dataclasses import replace

from pytest_shipgate.config.model import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.facts import Shipped
from pytest_shipgate.measure.calibration import counts_at
from pytest_shipgate.measure.classes import Visit
from pytest_shipgate.measure.firing import fired
from pytest_shipgate.measure.routes import Routes
from pytest_shipgate.measure.units import flipped
from pytest_shipgate.progress import Progress
from pytest_shipgate.results import LayerResult
from pytest_shipgate.stats.class_scores import ClassScores


def as_deployed(
    facts: LayerResult, layer: Layer, data: Dataset, routes: Routes, progress: Progress
) -> tuple[LayerResult, Dataset | None]:
    """The facts with their shipped counts taken again, and those rows. None where production passes on the same."""
    if layer.after is None or not routes.differs_in_production(layer.after):
        return facts, None
    shipped = {result.name: result.shipped.threshold for result in facts.classes if result.shipped}
    routed, lacking = routes.into_in_production(layer.after, data)
    deployed = fired(data, layer, routed)

    def graded(name: str, scores: ClassScores) -> Shipped:
        return Shipped(shipped[name], counts_at(scores, flipped(shipped[name], data.lower_is_better)), lacking)

    again = Visit[Shipped](layer, deployed, progress).each(list(shipped), graded) if shipped else {}
    return replace(
        facts, classes=[result._replace(shipped=again.get(result.name)) for result in facts.classes]
    ), deployed

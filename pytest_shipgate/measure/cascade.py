"""Cascades: the rows that each layer passes on to the next, joined by id."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pytest_shipgate.config.settings import Layer, Place
from pytest_shipgate.dataset import Dataset, Doubt, Ids
from pytest_shipgate.errors import DataError
from pytest_shipgate.measure.firing import ClassReader, could_flatter, fired_samples, mask_scores
from pytest_shipgate.measure.slices import Slicer
from pytest_shipgate.measurements import Shipped
from pytest_shipgate.progress import Progress
from pytest_shipgate.results import LayerResult, Rerouting
from pytest_shipgate.stats.arrays import Bools, Ints
from pytest_shipgate.stats.goals import FPR, PRECISION
from pytest_shipgate.stats.scores import ClassScores
from pytest_shipgate.text import counted, did_you_mean, listed, quoted
from pytest_shipgate.threshold import flipped

_NONE: Ints = np.empty(0, np.intp)
_IDS = "A cascade joins its layers by id: name that column with `columns: {id: NAME}`, or pass `ids` from a test."


class _Passed(NamedTuple):
    """The samples on which one class fires."""

    ids: Ids
    samples: Ints
    in_production: Ints
    due: Ints  # the class's positives, which a perfect model would pass on
    ships: bool
    edited: bool  # whether the settings that lead here differ from the baseline's


class Routes:
    """The rows that the layers of a run pass on. Record each layer as it is judged, upstream first."""

    def __init__(self, wanted: Iterable[Place | None] = ()) -> None:
        self._wanted = {after for after in wanted if after}
        self._passed: dict[Place, _Passed | str] = {}  # or why nothing is
        self._at_ref: dict[Place, tuple[Ids, Ints]] = {}  # only where a layer was measured again
        self.recorded: set[str] = set()

    def record(self, outcome: LayerResult, data: Dataset | None, deployed: Dataset | None = None) -> None:
        """Keep the rows that a judged layer passes on.

        `data` has masked scores; an unreadable layer has none. `deployed` is the same in production, if it differs.
        """
        self.recorded.add(outcome.name)
        results = {result.name: result for result in outcome.classes if not result.vanished}
        wanted = [after for after in self._wanted if after.layer == outcome.name]
        routing = [results[after.name] for after in wanted if after.name in results]
        shipping = {result.name: result.threshold for result in routing if result.threshold is not None}
        # Without a `shipped_policy`, nothing says that production differs.
        live = shipping | {each.name: each.measured.shipped.threshold for each in routing if each.measured.shipped}
        now = _firing(data, shipping)
        then = now if deployed is None and live == shipping else _firing(deployed or data, live)
        for after in wanted:
            result, name = results.get(after.name), quoted(after.name)
            if data is None:
                self._passed[after] = "which cannot be judged. Mend that layer first."
            elif result is None:
                hint = did_you_mean(after.name, results)
                self._passed[after] = f"which gates no class {name}.{hint} Name one of {listed(results)}."
            elif data.samples.ids is None:
                self._passed[after] = f"which has no ids. {_IDS}"
            elif result.threshold is None:
                self._passed[after] = (
                    f"whose class {name} has no threshold to ship, so no row gets here. Mend that first."
                )
            else:
                in_production = _NONE if after.name in outcome.not_shipped else then[after.name]
                ships = result.ships and not outcome.cut_off
                due = data.truth.positives(after.name)
                edited = result.edited or outcome.rerouting is not None
                self._passed[after] = _Passed(data.samples.ids, now[after.name], in_production, due, ships, edited)

    def record_as_at_ref(self, layer: str, data: Dataset, thresholds: Mapping[str, float | None]) -> None:
        """Keep the rows that today's scores pass on under the ref's settings. Without a threshold there are none."""
        names = [name for name in thresholds if Place(layer, name) in self._wanted]
        if not names or (ids := data.samples.ids) is None:
            return
        firing = _firing(data, {name: found for name in names if (found := thresholds[name]) is not None})
        self._at_ref |= {Place(layer, name): (ids, firing.get(name, _NONE)) for name in names}

    def forget(self, layers: Collection[str]) -> None:
        """Drop what some layers passed on, before a test feeds them again."""
        self.recorded.difference_update(layers)
        self._passed = {after: passed for after, passed in self._passed.items() if after.layer not in layers}
        self._at_ref = {after: passed for after, passed in self._at_ref.items() if after.layer not in layers}

    def differs_in_production(self, after: Place) -> bool:
        """Say whether the thresholds in production pass on other rows than the calibrated ones."""
        passed = self._passed.get(after)
        return isinstance(passed, _Passed) and not np.array_equal(passed.samples, passed.in_production)

    def rerouting(self, layer: Layer, data: Dataset, at_ref: Place | None) -> Rerouting | None:
        """Say how a layer is compared after an edit upstream.

        It is None where no edit has changed which rows reach the layer, or where its own `after` says so.
        """
        after = at_ref if at_ref and isinstance(self._passed.get(at_ref), _Passed) else layer.after
        passed = self._passed.get(after) if after else None
        if not isinstance(passed, _Passed) or not passed.edited:
            return None
        if (then := self._reached_at_ref(after, data)) is None:
            return "unknown"
        return None if after != layer.after or np.array_equal(then, np.asarray(self.into(layer, data))) else "restored"

    def ships(self, after: Place) -> bool:
        """Say whether the policy will have the class that leads to a layer."""
        passed = self._passed.get(after)
        return isinstance(passed, _Passed) and passed.ships

    def gaps(self, layer: Layer, data: Dataset, served: Dataset) -> list[str]:
        """Describe what goes ungraded between a layer and the one before it. `served` has masked scores."""
        assert layer.after is not None
        gaps = []
        if unknown := self._unknown_upstream(layer, data):
            lacks = Doubt(
                f"{quoted(layer.after.layer)} lacks {unknown:,} of this layer's rows. They count as not passed on, "
                "which may hide false positives. Score the same rows in both layers.",
                flatters=[PRECISION, FPR],
            )
            if could_flatter(lacks, layer, served):
                gaps.append(lacks.message)
        if labels := self._unscored_labels(layer, served):
            gaps.append(
                f"The rows of {listed(labels)} belong to {layer.after}, but this layer has no score for that label, "
                "so it is not gated. Name it under `classes` to gate it, or under `ignore`."
            )
        return gaps

    def _unknown_upstream(self, layer: Layer, data: Dataset) -> int:
        """Count the rows of a layer that the one before it lacks."""
        passed = self._passed.get(layer.after) if layer.after else None
        if not isinstance(passed, _Passed) or data.samples.ids is None:
            return 0
        return int((data.samples.ids.positions_in(passed.ids) < 0).sum())

    def _unscored_labels(self, layer: Layer, data: Dataset) -> list[str]:
        """List the labels that a later layer does not gate, though most of their rows are meant for it."""
        passed = self._passed.get(layer.after) if layer.after else None
        if not isinstance(passed, _Passed) or data.samples.ids is None or data.scores.layout == "binary":
            return []
        due = np.zeros(len(data.samples.population.fold), bool)
        due[passed.ids.positions_in(data.samples.ids)[passed.due]] = True
        gated = {*data.classes, *layer.classes}
        others = (name for name in data.truth.names if name not in gated and not layer.ignores(name))
        return [name for name in others if 2 * due[rows := data.truth.positives(name)].sum() > len(rows)]

    def into(self, layer: Layer, data: Dataset) -> Bools | None:
        """Mark the samples that reach a layer. It is None where all do."""
        if layer.after is None:
            return None
        place, upstream = f"{layer.file}:{layer.line}", quoted(layer.after.layer)
        passed = self._passed.get(layer.after, "which has not been fed yet. Feed it first, in the same test.")
        if isinstance(passed, str):
            raise DataError(f"{place}: it comes after {upstream}, {passed}")
        if data.samples.ids is None:
            raise DataError(f"{place}: it comes after {upstream}, and has no ids. {_IDS}")
        samples, here = passed.samples, passed.ids.positions_in(data.samples.ids)
        if len(missing := samples[here[samples] < 0]):
            raise DataError(
                f"{place}: {upstream} passes on {counted(len(missing), 'row')} that this layer lacks or leaves out, "
                f"such as the one at {passed.ids.place(int(missing[0]))}. Each may be a false positive here, so score "
                "and label every row that can reach this layer, also those of other classes."
            )
        if len(missing := passed.due[here[passed.due] < 0]):
            raise DataError(
                f"{place}: this layer lacks or leaves out {counted(len(missing), 'positive')} of {layer.after}, such "
                f"as the one at {passed.ids.place(int(missing[0]))}. They are not passed on, so they are misses "
                "here, and recall would be too high without them. Add them with their labels; under `blank_scores: "
                "unscored` they need no scores. If a label is not known, leave that row out of both layers."
            )
        return _marked(here[samples], data)

    def into_in_production(self, after: Place, data: Dataset) -> tuple[Bools, int]:
        """Mark the samples that reach a layer in production, and count those that it lacks. Call `into` first."""
        passed = self._passed[after]
        assert isinstance(passed, _Passed)
        assert data.samples.ids is not None
        here = passed.ids.positions_in(data.samples.ids)[passed.in_production]
        return _marked(here[here >= 0], data), int((here < 0).sum())

    def into_as_at_ref(self, layer: Layer, data: Dataset) -> Bools | None:
        """Mark the samples that reach a layer under the ref's settings upstream, if it has them all; else today's."""
        then = self._reached_at_ref(layer.after, data)
        return self.into(layer, data) if then is None else then

    def _reached_at_ref(self, after: Place | None, data: Dataset) -> Bools | None:
        if after is None or after not in self._at_ref or data.samples.ids is None:
            return None
        ids, samples = self._at_ref[after]
        here = ids.positions_in(data.samples.ids)[samples]
        return _marked(here, data) if (here >= 0).all() else None


def _marked(samples: Ints, data: Dataset) -> Bools:
    marked = np.zeros(len(data.samples.population.fold), bool)
    marked[samples] = True
    return marked


def _firing(data: Dataset | None, thresholds: dict[str, float]) -> dict[str, Ints]:
    """Return the samples on which each class fires, from one reading of the scores."""
    if data is None:
        return {}
    searched = {name: flipped(threshold, data.lower_is_better) for name, threshold in thresholds.items()}
    return dict.fromkeys(thresholds, _NONE) | dict(fired_samples(data, searched))


def grade_as_deployed(
    outcome: LayerResult, layer: Layer, data: Dataset, routes: Routes, progress: Progress
) -> tuple[LayerResult, Dataset | None]:
    """Count a later layer's thresholds in production again, on the rows that production passes on to it.

    Returns the result and those rows. They are None where production passes on the same rows as the gate.
    """
    if layer.after is None or not routes.differs_in_production(layer.after):
        return outcome, None
    shipped = {each.name: each.measured.shipped for each in outcome.classes if each.measured.shipped}
    routed, lacking = routes.into_in_production(layer.after, data)
    deployed, slicer = mask_scores(data, layer, routed), Slicer(data)

    def grade(name: str, scores: ClassScores) -> Shipped:
        live = shipped[name]
        review = live.review.threshold if live.review else None
        graded = slicer.in_production(layer.settings(name).target, scores, live.threshold, review)
        return graded._replace(lacking=lacking)

    graded = ClassReader(layer, deployed, progress).map(list(shipped), grade) if shipped else {}
    classes = [each.with_measured(shipped=graded.get(each.name)) for each in outcome.classes]
    return replace(outcome, classes=classes), deployed

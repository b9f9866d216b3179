"""Config in, results out: read, mask, measure, compare, check, waive. The plugin, the fixture and the API come here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial

from pytest_shipgate.baseline.compare import compare_gate, compare_with_baseline, mark_stale
from pytest_shipgate.baseline.conflicts import has_regressed, without_accepted_drops
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.checks.adoption import Adoption, adoption_of, check_policy, mark_kept_and_behind
from pytest_shipgate.checks.findings import run_checks
from pytest_shipgate.checks.waivers import apply_waivers
from pytest_shipgate.config.settings import Config, Layer
from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import OUT_OF_MEMORY, ShipgateError
from pytest_shipgate.functions import calling_once
from pytest_shipgate.measure.cascade import Routes, grade_as_deployed
from pytest_shipgate.measure.firing import mask_scores, refuse_flattering, with_tracked
from pytest_shipgate.measure.layer import measure_layer, measure_snapshots
from pytest_shipgate.measure.misses import with_misses
from pytest_shipgate.measure.one_class import ReportNeeds, Tracking
from pytest_shipgate.measure.origin import origin_of
from pytest_shipgate.progress import Progress
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.snapshots import Snapshot


def run_gate(config: Config, reference: Reference | None, needs: ReportNeeds, listing: bool = False) -> GateResult:
    """Judge every layer that is read from files. One that a test feeds is left `unreached`.

    A run that is only `listing` its tests calls none of the user's functions.
    """
    order = judging_order(config, reference, config.layers)
    with calling_once(listing):
        judged = judge_files(order, reference, needs, routes_of(config, reference))
    layers = [
        judged.get(name) or LayerResult(name, layer.file, layer.line, unreached=True)
        for name, layer in config.layers.items()
    ]
    return GateResult(layers) if reference is None else compare_gate(layers, config, reference)


def judging_order(config: Config, reference: Reference | None, names: Collection[str]) -> list[Layer]:
    """List these layers, after those that pass rows to them today or did so at the ref."""
    pasts, seen = reference.pasts if reference else {}, set[str]()

    def chain(name: str) -> Iterator[str]:
        if name in config.layers and name not in seen:
            seen.add(name)
            if name in pasts:
                for place in pasts[name].upstream.values():
                    yield from chain(place.layer)
            yield name

    return config.upstream_first(upstream for name in names for upstream in chain(name))


def routes_of(config: Config, reference: Reference | None) -> Routes:
    """Prepare the routes of today's cascades, and of the ref's, since a layer may be measured again under those."""
    pasts = reference.pasts.values() if reference else ()
    former = (place for past in pasts for place in past.upstream.values())
    return Routes([*former, *(layer.after for layer in config.layers.values())])


def judge_files(
    layers: Iterable[Layer], reference: Reference | None, needs: ReportNeeds, routes: Routes
) -> dict[str, LayerResult]:
    """Read and judge each layer. Unreadable data is that layer's result, so that the others are still judged."""
    judged = {}
    with Progress() as progress:
        for layer in layers:
            if layer.fed:
                continue
            progress.step = f"reading {layer.name}"
            try:
                read = partial(read_layer, expected=layer.classes)
                judged[layer.name] = judge_layer(layer, read(layer.source), reference, needs, progress, routes, read)
            except ShipgateError as error:
                judged[layer.name] = LayerResult(layer.name, layer.file, layer.line, str(error))
            except MemoryError:
                judged[layer.name] = LayerResult(layer.name, layer.file, layer.line, OUT_OF_MEMORY)
            if judged[layer.name].error:
                routes.record(judged[layer.name], None)
    return judged


def judge_layer(
    layer: Layer,
    data: Dataset,
    reference: Reference | None,
    needs: ReportNeeds,
    progress: Progress,
    routes: Routes | None = None,
    read: Callable[[Source], Dataset] | None = None,
) -> LayerResult:
    """Judge one layer's rows. `read` reads them again, for a baseline that was made with other settings."""
    if reference and reference.other_side:  # a merge conflict: a drop since either side counts
        ours = judge_layer(layer, data, replace(reference, other_side=None), needs, progress, routes, read)
        if has_regressed(ours):
            return ours
        theirs = judge_layer(layer, data, reference.other_side, needs, progress, routes, read)
        return theirs if has_regressed(theirs) else ours
    cascade = routes or Routes()

    def remeasure(old: Layer, stored: Mapping[str, Snapshot]) -> dict[str, Snapshot]:
        rows = data if read is None or old.source == layer.source else read(old.source)
        rows = mask_scores(rows, old, cascade.into_as_at_ref(old, rows))
        version = next(iter(stored.values())).format
        windows = {name: before.windows for name, before in stored.items()}
        as_stored = Tracking(keepable=adoption.keepable_before, format=version, windows=windows)
        snapshots = measure_snapshots(old, rows, as_stored, progress)
        cascade.record_as_at_ref(layer.name, rows, {name: found.threshold for name, found in snapshots.items()})
        return snapshots

    refuse_flattering(layer, data)
    routed = cascade.into(layer, data)
    served = mask_scores(data, layer, routed)
    reference = reference and reference.seen_by(layer, {name for name in served.classes if not layer.ignores(name)})
    served = with_tracked(served, data, reference.stored.get(layer.name, {}) if reference else ())
    adoption, tracking = Adoption(), None
    if reference is not None:
        adoption = adoption_of(layer, reference)
        windows = reference.windows(layer.name)
        tracking = Tracking(
            reference.adopting,
            adoption.behind,
            adoption.keepable,
            windows=windows,
            keepable_reviews=adoption.keepable_reviews,
        )
    outcome = measure_layer(layer, served, routed, needs, tracking, progress)
    outcome = replace(outcome, origin=origin_of(layer, data, tracked=reference is not None))
    outcome, deployed = grade_as_deployed(outcome, layer, data, cascade, progress)
    if at_ref := reference and reference.layer_at_ref(layer.name):
        outcome = replace(outcome, rerouting=cascade.rerouting(layer, data, at_ref.after))
    if layer.after:
        outcome = replace(
            outcome,
            cut_off=not cascade.ships(layer.after),
            misreadings=[*outcome.misreadings, *cascade.gaps(layer, data, served)],
        )
    if reference is not None:
        outcome = mark_kept_and_behind(mark_stale(outcome, layer, reference), layer, reference)
        outcome = compare_with_baseline(outcome, layer, reference, remeasure)
        if reference.merging:
            outcome = without_accepted_drops(outcome)
    # A failure's message says where the misses went, whichever reports were asked for.
    if needs.misses or any(result.misses_goal_or_dropped for result in outcome.classes):
        outcome = with_misses(outcome, served)
    outcome = run_checks(outcome, layer)
    if reference is not None:
        outcome = check_policy(outcome, layer, reference)
    outcome = apply_waivers(outcome, layer, reference)
    cascade.record(outcome, served, deployed)
    return outcome

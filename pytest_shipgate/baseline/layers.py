"""The gate as a whole beside its baseline: layers that are gone, and what the config loosened."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from pytest_shipgate.baseline.lineage import config_as_today
from pytest_shipgate.baseline.reference import Reference
from pytest_shipgate.config.changes import list_loosened, list_lost_in_move
from pytest_shipgate.config.model import Config
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.text import quoted

_FORMAT_1 = (
    "The baseline has format 1, so it is compared by the older test of held-out recall. "
    "`pytest --shipgate-update` moves it to the test that catches smaller drops."
)


def compared_gate(layers: list[LayerResult], config: Config, reference: Reference) -> GateResult:
    """With a failure for each layer that only the baseline has, unless its removal is recorded."""
    carried = {reference.lineage(layer).layer for layer in config.layers.values()}
    failures, removed = [], []
    for name in reference.stored:
        if name in carried or reference.updating:
            continue
        if reference.working is not None and (name not in reference.working or name in config.layers):
            removed.append(f"{name}: layer removed")
            continue
        remedy = "Restore it, or record its removal with `pytest --shipgate-update`."
        if (heir := _heir(name, layers, reference)) is not None:
            remedy += f" If it is now {quoted(heir)}, which has its rows, give that layer `renamed_from: {name}`."
        failures.append(
            LayerResult(
                name, config.file, 1, f"This layer is in the baseline and has vanished from {config.file}. {remedy}"
            )
        )
    review = list(dict.fromkeys([*reference.review, *_config_items(layers, config, reference), *removed]))
    old_format = any(snapshot.format == 1 for classes in reference.stored.values() for snapshot in classes.values())
    notes = [*reference.notes, *[_FORMAT_1] * (old_format and not reference.updating)]
    return GateResult([*layers, *failures], reference.updating, reference.ref, review, notes, tracked=True)


def _config_items(layers: list[LayerResult], config: Config, reference: Reference) -> Iterator[str]:
    if reference.config is None:
        return
    judged = {layer.name: {c.name for c in layer.classes if not c.vanished} for layer in layers if layer.classes}
    present: dict[str, Collection[str]] = {**(reference.working or {}), **judged}
    yield from list_loosened(config_as_today(reference.config, reference.lineages, present), config)
    for name, lineage in reference.lineages.items():
        for home in {home.name: home for home in lineage.homes(reference.config).values()}.values():
            for change in list_lost_in_move(home, config.layers[name]):
                yield f"{name}, for the classes that came from {home.name}: {change}"


def _heir(name: str, layers: list[LayerResult], reference: Reference) -> str | None:
    """A new layer with a class that has the very rows of one of this layer's."""
    new = (layer for layer in layers if layer.name not in reference.stored)
    rows = {snapshot.rows for snapshot in reference.stored[name].values() if snapshot.positives}
    return next((layer.name for layer in new for c in layer.classes if c.snapshot and c.snapshot.rows in rows), None)

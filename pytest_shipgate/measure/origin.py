"""The hashes that tie a layer's scores to its model."""

from __future__ import annotations

from pytest_shipgate.config.model import Layer
from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import PolicyError, model_hash
from pytest_shipgate.read.formats.discovery import find_files
from pytest_shipgate.snapshots import Origin


def origin_of(layer: Layer) -> Origin | None:
    if not layer.model:
        return None
    folder = layer.source.folder
    try:
        model = model_hash([folder / name for name in layer.model])
        scores = None if layer.fed else model_hash([folder / name for name in find_files(layer.source.scores, folder)])
    except (OSError, PolicyError) as error:
        raise DataError(
            f"{layer.file}:{layer.line}: cannot read the `model` ({error}). "
            "Paths are relative to the config; fetch the model before the gate runs, or correct the path."
        ) from None
    return Origin(model, scores)

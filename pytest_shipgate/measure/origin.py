"""The hashes that tie a layer's scores to its model, for the `stale` check. They are part of the stored format."""

from __future__ import annotations

import numpy as np

from pytest_shipgate.config.settings import Layer
from pytest_shipgate.dataset import Dataset
from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import PolicyError, model_hash, model_hashes
from pytest_shipgate.read.folders import find_files
from pytest_shipgate.snapshots import Origin
from pytest_shipgate.stats.arrays import Floats, Hashes, Ints
from pytest_shipgate.stats.hashing import splitmix64


def origin_of(layer: Layer, data: Dataset, tracked: bool) -> Origin | None:
    """Hash a layer's model and, where a baseline will keep them, its scores. `data` has all scores, unmasked."""
    if not layer.model:
        return None
    folder, files = layer.source.folder, None
    try:
        model, *aliases = model_hashes([folder / name for name in layer.model])
        if tracked and not layer.fed and not layer.source.calls_a_function:
            files = model_hash([folder / name for name in find_files(layer.source.scores, folder).files])
    except (OSError, PolicyError) as error:
        raise DataError(
            f"{layer.file}:{layer.line}: cannot read the `model` ({error}). "
            "Paths are relative to the config; fetch the model before the gate runs, or correct the path."
        ) from None
    return Origin(model, files, _hash_values(data) if tracked else None, tuple(aliases))


def _hash_values(data: Dataset) -> str:
    """Hash the scores themselves. It is made of sums, so the order of rows and classes does not matter."""
    keys = data.samples.keys() if data.samples.key_kind != "position" else None
    total = 0
    for batch in data.scores.batches():
        for index, name in enumerate(batch.names):
            # A row is told from the others by its key, or else by its label.
            tags = keys
            if tags is None:
                tags = np.zeros(len(data.samples.population), np.uint64)
                tags[data.truth.positives(name)] = 1 << 32
            sample = None if batch.samples is None else batch.samples[index]
            total += _hash_class(batch.scores[index], sample, tags, data.samples.population.counts)
        del batch  # before the next one is read
    return f"{total % (1 << 64):016x}"


def _hash_class(scores: Floats, sample: Ints | None, tags: Hashes, counts: Ints | None) -> int:
    """Hash one class's scores as float32, which every format keeps. A sparse file omits zeros, so they are left out."""
    with np.errstate(over="ignore"):
        single = np.asarray(scores, np.float32)
    entry = np.flatnonzero((single != 0) & (single > -np.inf))
    if not len(entry):
        return 0
    rows = entry if sample is None else sample[entry]
    hashes = splitmix64(splitmix64(tags[rows]) ^ single[entry].view(np.uint32))
    if counts is not None:
        hashes = hashes * counts[rows].astype(np.uint64)
    return int(splitmix64(hashes.sum(keepdims=True))[0])

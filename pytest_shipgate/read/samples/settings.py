"""The keys of a layer that turn rows into labelled samples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class SampleSettings(NamedTuple):
    columns: Mapping[str, str]
    where: Mapping[str, str]
    slices: tuple[str, ...]
    folds: int | str | None
    fold_count: int
    positive: str | None
    label_separator: str | None
    blank_labels: str | None

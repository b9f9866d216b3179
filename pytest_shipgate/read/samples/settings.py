"""The keys of a layer that turn rows into labelled samples."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple


class SampleSettings(NamedTuple):
    columns: Mapping[str, str]
    id_parts: tuple[str, ...]  # of an id that is several columns, which is then not among `columns`
    where: Mapping[str, str]
    slices: tuple[str, ...]
    folds: int | str | None
    fold_count: int
    positive: str | None
    label_separator: str | None
    blank_labels: str | None
    blank_scores: str
    unlabelled: tuple[str, ...]
    sampled_by: Literal["label", "score"] | None
    independent_rows: bool

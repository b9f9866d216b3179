"""The rows that `where` keeps."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from pytest_shipgate.errors import DataError
from pytest_shipgate.read.samples.roles import find_column, no_such_column
from pytest_shipgate.read.samples.sample_table import SampleTable
from pytest_shipgate.read.samples.settings import SampleSettings
from pytest_shipgate.read.table.cells import matching
from pytest_shipgate.stats.arrays import Bools
from pytest_shipgate.text import did_you_mean, listed, quoted


def select_rows(sides: list[SampleTable], settings: SampleSettings, left_out: Counter[str]) -> list[SampleTable]:
    """Applies `where`, whose columns may be in either table."""
    masks: list[Bools | None] = [None] * len(sides)
    for name, value in settings.where.items():
        found = [(index, column) for index, side in enumerate(sides) if (column := find_column(name, side.table))]
        if not found:
            raise no_such_column(name, "where", (side.table for side in sides))
        for index, column in found:
            coded = sides[index].table.coded(column, lambda _: None)
            fits, earlier = coded.where(matching(value, coded.values).__contains__), masks[index]
            masks[index] = fits = fits if earlier is None else fits & earlier
            if not fits.any():
                raise DataError(
                    f"{sides[index].table.name}: `where` keeps no row once {quoted(column)} must be {quoted(value)}."
                    f"{did_you_mean(value, coded.values[:1000])} That column holds {listed(coded.values)}."
                )
    if len(sides) == 2:
        masks = [_with_partner(sides[i], masks[i], sides[1 - i], masks[1 - i]) for i in (0, 1)]
    for key, mask in zip(("rows outside `where`", "truth rows outside `where`"), masks, strict=False):
        left_out[key] = 0 if mask is None else int((~mask).sum())
    return [
        side if mask is None else replace(side, table=side.table.take(np.flatnonzero(mask)))
        for side, mask in zip(sides, masks, strict=True)
    ]


def _with_partner(side: SampleTable, own: Bools | None, other: SampleTable, others: Bools | None) -> Bools | None:
    """A row also goes when `where` removed its partner in the other table."""
    if others is None:
        return own
    if side.id_columns and other.id_columns:
        ids = other.row_ids()
        kept, removed = ids.filter(others), ids.filter(~others)
        if kept.is_in(removed.implode()).any():
            return own  # stacked models, each of which must cover every id
        stays = ~side.row_ids().is_in(removed.implode()).to_numpy()
    elif side.table.height == other.table.height:
        stays = others
    else:
        return own
    return stays if own is None else stays & own

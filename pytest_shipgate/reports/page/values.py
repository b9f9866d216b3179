"""Names and numbers in the form that plots take."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from pytest_shipgate.facts import Picture
from pytest_shipgate.reports.typed import as_typed
from pytest_shipgate.stats.arrays import Floats

Fields = dict[str, Any]


def label(text: str) -> str:
    """Plotly reads tags, entities, %{templates} and $TeX$ in its labels."""
    return re.sub(r"[<>&%$]", lambda match: f"&#{ord(match[0])};", as_typed(text))


def rounded(values: Floats) -> list[float]:
    """Four decimals, or three digits of a smaller share. Only exactly all or none becomes 1 or 0."""
    scale = 10.0 ** np.maximum(4, 2 - np.floor(np.log10(np.maximum(values, 1e-18))))
    shares: list[float] = np.where(values < 1, np.minimum(np.rint(values * scale) / scale, 0.9999), 1).tolist()
    return shares


def places(scores: Floats, picture: Picture) -> list[float]:
    """Scores to a millionth of the axis, which is finer than a screen. They are only drawn, and never read."""
    width = float(picture.edges[-1]) - float(picture.edges[0])
    fits = 1e-9 < width < 1e9 and max(map(abs, picture.extremes)) < 1e9 * width
    found: list[float] = (scores.round(6 - math.floor(math.log10(width))) if fits else scores).tolist()
    return found

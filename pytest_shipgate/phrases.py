"""Goals and counts in words, so that a message speaks of the rate that its reader asked for."""

from __future__ import annotations

import math

from pytest_shipgate.facts import Counts
from pytest_shipgate.stats.goals import FPR, PRECISION, RECALL, Goal, Rate
from pytest_shipgate.text import DASH, goal, percent

_ROWS = {
    PRECISION: "{right:,} of {rows:,} right",
    RECALL: "{right:,} of {rows:,} positives found",
    FPR: "{wrong:,} of {rows:,} negatives fired on",
}


def share_of(rate: Rate, share: float | None) -> str:
    """A measured rate. One that should be small keeps three digits, however small it is."""
    if share is None:
        return DASH
    if rate.lower_is_better and 0 < share < 0.01:
        return f"{float(f'{share * 100:.3g}'):.12f}".rstrip("0").rstrip(".") + "%"
    return percent(share)


def supported(rate: Rate, level: float) -> str:
    """Rounded to the side on which it is still true."""
    if not rate.lower_is_better:
        return percent(math.floor(level * 1000 + 1e-9) / 1000)
    step = 10.0 ** (math.floor(math.log10(level)) - 2) if 0 < level < 0.01 else 0.001
    return share_of(rate, math.ceil(level / step - 1e-9) * step)


def _named(rate: Rate, share: str) -> str:
    return f"a {rate.words} of {share}" if rate.lower_is_better else f"{share} {rate.words}"


def asked(wanted: Goal) -> str:
    """Such as "95% precision"."""
    return _named(wanted.rate, goal(wanted.level))


def measured(rate: Rate, counts: Counts) -> str:
    """Such as "an estimated 93.1% recall"."""
    text = _named(rate, share_of(rate, counts.rate(rate)))
    return f"an estimated {text.removeprefix('a ')}" if counts.estimated else text


def rows_of(rate: Rate, counts: Counts) -> str:
    """Such as "41 of 45 right"."""
    right, wrong = counts.rows(rate)
    return _ROWS[rate].format(right=right, wrong=wrong, rows=right + wrong) + " in the sample" * counts.estimated


def with_noise(rate: Rate, counts: Counts, best_case: float) -> str:
    """Such as "41 of 45 right (91.1%, at most 95.9% allowing for noise)"."""
    share = share_of(rate, counts.rate(rate))
    share = f"an estimated {share} in production" if counts.estimated else share
    bound = f"at {'least' if rate.lower_is_better else 'most'} {share_of(rate, best_case)}"
    return f"{rows_of(rate, counts)} ({share}, {bound} allowing for noise)"


def loosen(rate: Rate) -> str:
    return "raise" if rate.lower_is_better else "lower"

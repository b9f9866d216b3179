"""What an update of the baseline accepts, as lines for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_shipgate.baseline.renames import baseline_renamed
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config
from pytest_shipgate.reports.terminal import wrapped
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import counted, percent

_MOST_LISTED = 40  # classes of a first baseline


def accepted_lines(stored: Baseline, new: Baseline, config: Config) -> Iterator[str]:
    """What an update accepts, class by class. A large first baseline accepts nothing, and is only counted."""
    old, former = baseline_renamed(stored, new, config)
    for title, name in former.items():
        yield from wrapped(f"{title}: renamed from {name}", "  ")
    for layer in {**new, **old}:
        before, after = old.get(layer, {}), new.get(layer, {})
        if not before and sum(map(len, new.values())) > _MOST_LISTED:
            behind = sum(snapshot.behind for snapshot in after.values())
            yield from wrapped(
                f"{layer}: {counted(len(after), 'new class')}{f', {behind:,} behind' if behind else ''}", "  "
            )
            continue
        for name in {**after, **before}:
            if before.get(name) != after.get(name):
                yield from wrapped(f"{layer} / {name}: {_accepted(before.get(name), after.get(name))}", "  ")


def _accepted(before: Snapshot | None, after: Snapshot | None) -> str:
    if after is None:
        return "removed"
    rate = after.figure
    now = percent(after.held_out.rate(rate))
    if before is None:
        return f"new, {rate.words} {now}{'; behind' * after.behind}"
    parts = [f"{rate.words} {percent(before.held_out.rate(rate))} -> {now}", after.settings_changed_since(before)]
    if before.behind != after.behind:
        parts.append("now behind" if after.behind else "no longer behind")
    return "; ".join(filter(None, parts))

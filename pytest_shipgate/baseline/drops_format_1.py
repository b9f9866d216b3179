"""The test of a baseline of format 1, which has held-out recall and no ranking score. It may never change."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.snapshots import Change, ChangeState
from pytest_shipgate.stats import paired


def class_changes(pairs: Mapping[str, Pair], confidence: float) -> dict[str, Change]:
    """Holm's correction runs over the classes of one layer."""
    alpha, tests = 1 - confidence, []
    for limits, before, now in pairs.values():
        then, today = before.tracked["recall"], now.tracked["recall"]
        noise = paired.standard_error(then.replicates, today.replicates)
        tests.append((then.value - today.value, limits.regression_margin, noise))
    p_values = [paired.p_value(*test) for test in tests]
    dropped = paired.holm(p_values, alpha)
    improved = paired.holm([paired.p_value(-drop, margin, noise) for drop, margin, noise in tests], alpha)
    changes = {}
    for index, (name, pair) in enumerate(pairs.items()):
        (drop, margin, noise), cap = tests[index], pair.limits.max_recall_drop
        state: ChangeState = "dropped" if dropped[index] or pair.capped else "improved" if improved[index] else "same"
        changes[name] = Change(
            state,
            pair.before,
            pair.now,
            drop=drop,
            noise=noise,
            detectable=min(margin + paired.t_critical(alpha / len(pairs)) * noise, 1.0 if cap is None else cap),
            p_value=p_values[index],
            rows_changed=pair.before.rows != pair.now.rows,
            limits=pair.limits,
            capped=pair.capped,
        )
    return changes

"""Comparing with baselines of older formats. Each keeps the test that it was written for, so none may change."""

from __future__ import annotations

from collections.abc import Mapping

from pytest_shipgate.baseline.drops import Pair
from pytest_shipgate.snapshots import Change, ChangeState
from pytest_shipgate.stats import paired

FORMAT_1_NOTE = (
    "The baseline has format 1, so it is compared by the older test of held-out recall. "
    "`pytest --shipgate-update` moves it to the test that catches smaller drops."
)


def compare_format_1(pairs: Mapping[str, Pair], confidence: float) -> dict[str, Change]:
    """Test each class's held-out recall, with Holm's correction over the classes of one layer."""
    alpha = 1 - confidence
    tests = []
    for limits, before, now in pairs.values():
        then, today = before.tracked["recall"], now.tracked["recall"]
        noise = paired.standard_error(then.replicates, today.replicates)
        tests.append((then.value - today.value, limits.regression_margin, noise))
    p_values = [paired.p_value(*test) for test in tests]
    dropped = paired.holm(p_values, alpha)
    improved = paired.holm([paired.p_value(-drop, margin, noise) for drop, margin, noise in tests], alpha)
    changes = {}
    for index, (name, pair) in enumerate(pairs.items()):
        drop, margin, noise = tests[index]
        cap = pair.limits.max_recall_drop
        state: ChangeState = "same"
        if dropped[index] or pair.capped:
            state = "dropped"
        elif improved[index]:
            state = "improved"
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

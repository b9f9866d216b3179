"""The policy file that `shipped_policy` names, with its faults as the gate's own errors."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import HIGHER, NewerPolicyError, Policy, PolicyError
from pytest_shipgate.text import did_you_mean, listed, quoted

POLICY_FORMAT = 1
_REMEDY = "Point `shipped_policy` at a file that --shipgate-report=policy:PATH wrote."


def read_policy(path: Path, name: str, layer: str, rule: str = HIGHER) -> dict[str, float]:
    """The thresholds that production serves the layer at. `rule` is how the config says that the layer fires."""
    try:
        policy = Policy(path, name)
        thresholds = dict(policy.thresholds(layer)) if layer in policy.layers else None
    except OSError as error:
        raise DataError(f"{name}: cannot read the policy ({error.strerror}). {_REMEDY}") from None
    except NewerPolicyError as error:
        raise DataError(str(error)) from None
    except PolicyError as error:
        raise DataError(f"{error} {_REMEDY}") from None
    if thresholds is None:
        raise DataError(
            f"{name}: the policy has no layer {quoted(layer)}, only {listed(policy.layers)}."
            f"{did_you_mean(layer, policy.layers)} If the layer is not in production, remove its `shipped_policy`."
        )
    if policy.rule(layer) != rule:
        raise DataError(
            f"{name}: it serves {quoted(layer)} by `{policy.rule(layer)}`, and the config by `{rule}`, so its "
            "thresholds cannot be graded on these scores. Remove `shipped_policy` until the new policy is shipped."
        )
    return thresholds

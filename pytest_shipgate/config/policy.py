"""The policy file that `shipped_policy` names, with its faults as the gate's own errors."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytest_shipgate.errors import DataError
from pytest_shipgate.policy import NewerPolicyError, Policy, PolicyError
from pytest_shipgate.text import did_you_mean, listed, quoted

_REMEDY = "Point `shipped_policy` at a file that --shipgate-report=policy:PATH wrote."


def read_policy(
    path: Path, name: str, layer: str, serving: Mapping[str, Any], old_name: str | None = None
) -> dict[str, float]:
    """The thresholds that production serves the layer at. `serving` is how the config says that it is served."""
    try:
        policy = Policy(path, name)
        if layer not in policy.layers and old_name and old_name in policy.layers:
            layer = old_name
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
    live = dict(policy.serving(layer))
    if live["after"] and serving["after"] and serving["after"]["layer"] not in policy.layers:
        live["after"] = live["after"] | {"layer": serving["after"]["layer"]}  # the layer before it was renamed
    for key, value in serving.items():
        if live[key] != value:
            raise DataError(
                f"{name}: it serves {quoted(layer)} with `{key}` {_shown(live[key])}, and the config with "
                f"{_shown(value)}, so its thresholds cannot be graded here. Remove `shipped_policy` until the new "
                "policy is shipped."
            )
    return thresholds


def _shown(value: object) -> str:
    return quoted(" / ".join(map(str, value.values())) if isinstance(value, dict) else value or "none")

"""Reading the thresholds of a policy file, for `shipped_policy`."""

from __future__ import annotations

from pathlib import Path

from pytest_shipgate.errors import DataError
from pytest_shipgate.files import is_number, parse_versioned
from pytest_shipgate.text import did_you_mean, listed, quoted

POLICY_FORMAT = 1


def read_policy(path: Path, name: str, layer: str) -> dict[str, float]:
    remedy = "Point `shipped_policy` at a file that --shipgate-report=policy:PATH wrote."
    try:
        data = path.read_bytes()
    except OSError as error:
        raise DataError(f"{name}: cannot read the policy ({error.strerror}). {remedy}") from None
    layers = parse_versioned(data, name, POLICY_FORMAT, DataError, remedy)["layers"]
    if not isinstance(classes := layers.get(layer), dict):
        raise DataError(
            f"{name}: the policy has no layer {quoted(layer)}, only {listed(layers)}.{did_you_mean(layer, layers)} "
            "If the layer is not in production, remove its `shipped_policy`."
        )
    for class_name, entry in classes.items():
        if not isinstance(entry, dict) or not is_number(entry.get("threshold")):
            raise DataError(f"{name}: class {quoted(class_name)} has no number as its `threshold`. {remedy}")
    return {class_name: float(entry["threshold"]) for class_name, entry in classes.items()}

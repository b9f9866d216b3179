"""The gate on arrays, without a config."""

from pytest_shipgate.api.calls import calibrate, evaluate

__all__ = ["calibrate", "evaluate"]

"""A release gate for classifiers. The public names load on first use, so that pytest starts without NumPy."""

from typing import TYPE_CHECKING, Any

from pytest_shipgate.errors import ShipgateError

if TYPE_CHECKING:
    from pytest_shipgate.api import calibrate, evaluate

__all__ = ["ShipgateError", "calibrate", "evaluate"]


def __getattr__(name: str) -> Any:
    if name in __all__:
        from pytest_shipgate import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

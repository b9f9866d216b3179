"""What `plugin` and the rest of `runner` both need to know. It loads with every pytest run, so it stays light."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import dataclass, field

import pytest

_FLAGS = ("shipgate", *(f"shipgate_{name}" for name in ("config", "report", "update", "adopt", "against", "partial")))
_LISTINGS = ("help", "version", "markers", "collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow")


@dataclass
class Outcome:
    """How far a gated run got. It starts red, and stays so unless the gate says otherwise."""

    prepared: bool = False  # whether the old reports were dealt with
    cleared: bool = False  # whether the gate allows exit status 0
    why_red: str = "The run ended before the gate reached a verdict. See pytest's output."
    properties: list[tuple[str, object]] = field(default_factory=list)  # for JUnit's test suite


OUTCOME = pytest.StashKey[Outcome]()  # on the config of a gated run
WAIVED = pytest.StashKey[list[str]]()  # on a test that fed waived failures to the fixture


def requested(flags: Namespace) -> bool:
    # An empty value, as from an unset CI variable, must be refused later rather than turn the gate off.
    return any(getattr(flags, name, None) not in (None, False) for name in _FLAGS)


def only_lists(flags: Namespace) -> bool:
    return any(getattr(flags, name, None) for name in _LISTINGS)

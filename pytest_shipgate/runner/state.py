"""What `plugin` and the rest of `runner` both need to know. It loads with every pytest run, so it stays light."""

from __future__ import annotations

import pytest

_FLAGS = ("shipgate", "shipgate_config", "shipgate_report", "shipgate_update", "shipgate_against", "shipgate_partial")
_LISTINGS = ("help", "version", "markers", "collectonly", "showfixtures", "show_fixtures_per_test", "cacheshow")
CLEARED = pytest.StashKey[bool]()  # on the config, once the gate allows exit status 0
WAIVED = pytest.StashKey[list[str]]()  # on a test that fed waived failures to the fixture


def requested(config: pytest.Config) -> bool:
    # An empty value, as from an unset CI variable, must be refused later rather than turn the gate off.
    return any(config.getoption(name) not in (None, False) for name in _FLAGS)


def only_lists(config: pytest.Config) -> bool:
    return any(config.getoption(name, None) for name in _LISTINGS)

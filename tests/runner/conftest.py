import pytest


@pytest.fixture(autouse=True)
def quickly(without_fragility):
    """No test in this folder is about fragile passes."""

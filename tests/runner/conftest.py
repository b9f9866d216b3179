import pytest


@pytest.fixture(autouse=True)
def skip_fragility_in_this_folder(without_fragility):
    """No test in this folder is about fragile passes."""

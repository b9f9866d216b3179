import pytest


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """Run each test in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(autouse=True)
def skip_fragility_in_this_folder(without_fragility):
    """No test in this folder is about fragile passes."""

import pytest

from tests.baseline.projects import GOOD, TOP, update


@pytest.fixture
def tracked(project):
    project.configure(top=TOP)
    project.scores(GOOD, size=3000)
    assert update(project) == "pass"
    return project


@pytest.fixture
def branch(tracked):
    tracked.commit("First baseline")
    tracked.git("checkout", "-b", "change")
    return tracked


@pytest.fixture(autouse=True)
def skip_fragility_in_this_folder(without_fragility):
    """No test in this folder is about fragile passes."""

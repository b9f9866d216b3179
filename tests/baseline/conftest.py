import pytest

from tests.baseline.test_baseline import GOOD, TOP


@pytest.fixture
def branch(project):
    project.configure(top=TOP)
    project.scores(GOOD, size=3000)
    project.run("--shipgate-update")
    project.commit("First baseline")
    project.git("checkout", "-b", "change")
    return project

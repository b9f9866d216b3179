"""The gate leaves the user's tests a sound process, and ends with a message when memory runs out."""

import sys

import pytest

linux = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, tests do not fork")
FORKING = """
    import multiprocessing

    def work():
        import polars as pl

        pl.read_csv("drums.csv").group_by("label").len().sort("label")

    def test_a_forked_child_can_use_polars():
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join(20)
        status = child.exitcode
        child.kill()
        assert status == 0
"""
THREAD = """
    import threading

    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
KILLS_THE_READER = """
    import os, signal

    def pytest_sessionstart(session):
        controller = session.config.pluginmanager.get_plugin("shipgate-controller")
        os.kill(controller._process._process.pid, signal.SIGKILL)
"""


def out_of_memory(*_, **__):
    raise MemoryError


@linux
def test_a_test_that_forks_and_uses_polars_does_not_hang(project):
    project.configure("classes: {hat: {waive: {reason: rare, until: 2999-01-01}}}", top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.commit()
    project.write("conftest.py", THREAD)
    project.write("test_fork.py", FORKING)
    project.scores((5, 1, 5))
    reports = ("--shipgate-report=json:apart.json", "--shipgate-report=html:a.html")
    project.pytester.runpytest_subprocess("--shipgate-against=main", *reports).assert_outcomes(passed=3, failed=1)
    alone = ("shipgate.yaml", "--noconftest", "--shipgate-report=json:alone.json")
    project.pytester.runpytest_subprocess("--shipgate-against=main", *alone)
    assert project.read("apart.json") == project.read("alone.json")


@linux
def test_the_gate_itself_never_forks(project):
    project.write("conftest.py", "import os\nos.fork = None\n")
    project.write("test_a.py", "import sys\ndef test_a():\n    assert 'polars' not in sys.modules\n")
    result = project.pytester.runpytest_subprocess("--shipgate", "-W", "error", "-p", "no:rerunfailures")
    result.assert_outcomes(passed=4)
    assert (result.ret, result.errlines) == (0, [])


@linux
def test_a_reader_that_dies_ends_in_a_message(project):
    project.write("conftest.py", KILLS_THE_READER)
    result = project.pytester.runpytest_subprocess("--shipgate")
    assert result.ret == 1
    assert "died (Killed)" in str(result.stderr)
    assert "Traceback" not in f"{result.stdout}{result.stderr}"


@pytest.mark.parametrize("step", ["gate.run_gate", "runner.outputs.write_atomically", "runner.options.load_reference"])
def test_running_out_of_memory_ends_in_a_message(project, monkeypatch, step):
    monkeypatch.setattr(f"pytest_shipgate.{step}", out_of_memory)
    result = project.run()
    assert result.ret == 1
    assert "not enough memory" in result.text
    assert "Traceback" not in result.text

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
IN_THE_CHILD = """
    import os, signal

    from pytest_shipgate.runner import controller

    def judge(*_):
        {}

    controller._run_gate = judge
"""


def out_of_memory(*_, **__):
    raise MemoryError


@linux
def test_a_test_that_forks_and_uses_polars_does_not_hang(project):
    project.write("test_fork.py", FORKING)
    project.scores((5, 1, 5))
    result = project.pytester.runpytest_subprocess("--shipgate-report=json:apart.json", "--shipgate-report=html:a.html")
    result.assert_outcomes(passed=3, failed=1)
    project.run("shipgate.yaml")
    assert project.read("apart.json") == project.read("out/report.json")


@linux
@pytest.mark.parametrize(
    ("fault", "said"),
    [("os.kill(os.getpid(), signal.SIGKILL)", "died (Killed)"), ("raise MemoryError", "enough memory")],
)
def test_a_reader_that_dies_ends_in_a_message(project, fault, said):
    project.write("conftest.py", IN_THE_CHILD.format(fault))
    result = project.pytester.runpytest_subprocess("--shipgate")
    assert result.ret == 1
    assert said in str(result.stderr)
    assert "INTERNALERROR" not in str(result.stdout)


@pytest.mark.parametrize("step", ["gate.run_gate", "runner.outputs.write_atomically", "runner.options.load_reference"])
def test_running_out_of_memory_ends_in_a_message(project, monkeypatch, step):
    monkeypatch.setattr(f"pytest_shipgate.{step}", out_of_memory)
    result = project.run()
    assert result.ret == 1
    assert "not enough memory" in result.text
    assert "Traceback" not in result.text

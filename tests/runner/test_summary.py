"""What a gated run prints at its end."""

import re
from xml.etree import ElementTree

import pytest

from tests.conftest import CONFIG, drums

NAMES = [f"c{index}" for index in range(12)]


@pytest.fixture
def many(project):
    project.scores([1] * 12, size=2400, names=NAMES)
    return project


def in_detail(result):
    return [found[1] for line in result.outlines if (found := re.fullmatch(r"_+ (.*) _+", line))]


def short_summary(result):
    start = next(index for index, line in enumerate(result.outlines) if "short test summary" in line)
    return result.outlines[start + 1 : -1]


def test_the_first_few_are_shown_and_all_are_counted(many, monkeypatch):
    monkeypatch.setenv("CI", "true")
    result = many.run("--junitxml=junit.xml")
    result.assert_outcomes(failed=12)
    shown = len(in_detail(result))
    assert 1 <= shown <= 3
    assert in_detail(result) == ["drums / c0", "drums / c1", "drums / c2"][:shown]
    assert len(short_summary(result)) == shown
    assert f"The {12 - shown} other failures" in result.text
    failures = [failure.text for failure in ElementTree.parse(many.path / "junit.xml").iter("failure")]
    assert failures == [entry["message"] for entry in result.classes.values()]


@pytest.mark.parametrize("arguments", [["-v"], [f"shipgate.yaml::drums::{name}" for name in NAMES]])
def test_those_asked_for_are_all_shown(many, arguments):
    assert len(in_detail(many.run(*arguments))) == 12


def test_a_regression_is_among_the_first_few(project):
    project.configure(top="baseline: base.json\n")
    project.scores([1] * 11 + [6], size=2400, names=NAMES)
    project.run("--shipgate-update")
    project.scores([1] * 12, size=2400, names=NAMES)
    assert "drums / c11" in in_detail(project.run())


def test_the_users_failures_and_other_plugins_are_left_alone(many):
    many.write("test_own.py", """
        import pytest

        @pytest.fixture
        def noisy():
            yield
            print("said in teardown")

        @pytest.mark.parametrize("n", range(6))
        def test_own(n, noisy):
            assert n < 0
    """)  # fmt: skip
    many.write("conftest.py", """
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"a plugin saw {len(terminalreporter.stats['failed'])}")
    """)  # fmt: skip
    result = many.run()
    assert in_detail(result)[:6] == [f"test_own[{n}]" for n in range(6)]
    assert len(in_detail(result)) <= 6 + 3
    assert result.outlines.count("said in teardown") == 6
    assert "a plugin saw 18" in result.outlines


def test_a_fed_layers_one_failure_is_brief_too(many):
    many.write("shipgate.yaml", CONFIG.replace("drums.csv", "fixture"))
    many.write("test_fed.py", f"""
        import polars as pl

        def test_drums(shipgate):
            table = pl.read_csv("drums.csv")
            shipgate.check("drums", table["label"], table.select("^p_.*$").to_numpy(), classes={NAMES})
    """)  # fmt: skip
    assert "more classes fail. They are below" in many.run("--junitxml=junit.xml").text
    assert "drums / c11 cannot hold" in many.read("junit.xml")
    assert "more classes fail. They are below" not in many.run("-v").text


def test_the_table_fits_100_columns_and_folds_passing_classes(project):
    names = [f"{'a very long class name ' * 6}{index:03}" for index in range(120)]
    drums((1, *[9] * 119), size=120 * 60, names=names).write_parquet(project.path / "drums.parquet")
    project.write("shipgate.yaml", CONFIG.replace("csv", "parquet").replace("0.9", "0.8"))

    def section(*flags):
        lines = project.run(*flags).outlines
        start = next(index for index, line in enumerate(lines) if "= shipgate =" in line)
        return lines[start + 1 : next(index for index, line in enumerate(lines) if line.startswith("Wrote"))]

    folded, full = section(), section("-v")
    assert "  119 classes passed; -v lists them." in folded
    assert not any(" pass " in line for line in folded)
    assert sum(" pass " in line for line in full) == 119
    assert max(map(len, full)) <= 100
    assert sum(" FAIL " in line for line in folded) == 1
    assert any("000" in line for line in folded)

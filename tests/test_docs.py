"""The manual's commands and configs, run as a reader would."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import sklearn.neighbors  # noqa: F401 (pytester would unload it after one page, and it cannot be loaded twice)

from pytest_shipgate.cli import main
from pytest_shipgate.config.parse import LAYER_KEYS, parse_config
from tests.conftest import ROOT
from tests.pages import blocks

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]
RUNNABLE = [page for page in PAGES if any(block.language in ("python", "console", "yaml") for block in blocks(page))]


@pytest.fixture
def reader(project):
    for name in ("shipgate.yaml", "drums.csv"):
        (project.path / name).unlink()
    shutil.copytree(ROOT / "examples/scores", project.path / "examples/scores")
    return project


def run_command(project, command, capsys):
    program, *arguments = shlex.split(command)
    if program == "pytest":
        result = project.pytester.runpytest_inprocess(*arguments)
        return result.ret, str(result.stdout)
    if program == "pytest-shipgate":
        capsys.readouterr()
        return main(arguments), capsys.readouterr().out
    if program == "git":
        return 0, project.git(*arguments)
    assert program == "python"
    return 0, subprocess.check_output([sys.executable, *arguments], text=True)


def follow(reader, capsys, page, steps):
    names = {}
    assert steps
    for language, title, text in steps:
        if title:
            reader.write(title, text)
        elif language == "python":
            exec(text, names)
        elif language == "yaml":
            assert parse_config(text.encode(), Path("shipgate.yaml"), page).layers
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, *shown = step.splitlines()
                status, output = run_command(reader, command, capsys)
                assert status == ("shipgate: FAIL" in step or "audit: REFUTED" in step), output
                for line in shown:
                    assert re.search(".*".join(map(re.escape, line.split("..."))), output), output


@pytest.mark.parametrize("page", RUNNABLE)
def test_a_page_works_as_written(reader, capsys, page):
    follow(reader, capsys, page, blocks(page))


def test_every_key_is_documented():
    reference = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    assert [key for key in LAYER_KEYS if f"| `{key}` |" not in reference] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", (ROOT / page).read_text(encoding="utf-8")):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], link


def test_the_example_scores_come_from_their_script(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/make_scores.py", tmp_path], check=True)
    for name in ("digits.csv", "iris.csv", "shapes.csv", "loops.csv", "week1.csv", "week2.csv"):
        made, kept = (pl.read_csv(folder / name) for folder in (tmp_path, ROOT / "examples/scores"))
        assert made.select("^(label|fold)$").equals(kept.select("^(label|fold)$"))
        # Neighbours at equal distances, and the solver's last digits, may differ between versions.
        differences = abs(made.select(pl.col(pl.Float64)).to_numpy() - kept.select(pl.col(pl.Float64)).to_numpy())
        assert (differences < 1e-3).mean() > 0.99

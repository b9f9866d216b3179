"""The manual's commands and configs, run as a reader would."""

import re
import shlex
import shutil
import subprocess
import sys
import types
from pathlib import Path

import polars as pl
import pytest
import sklearn.neighbors  # noqa: F401 (pytester would unload it after one page, and it cannot be loaded twice)

from pytest_shipgate.cli import main
from pytest_shipgate.config.parse import LAYER_KEYS, parse_config
from tests.conftest import ROOT
from tests.pages import blocks, sections

PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted((ROOT / "docs").glob("*.md")))]
GUIDES = ("quick-start", "precision-and-recall", "goals", "production-data", "failures", "regression", "production")
RUNNABLE = ["README.md", *(f"docs/{name}.md" for name in (*GUIDES, "configuration", "score-files", "python-api"))]
RUNNABLE += ["docs/audit.md"]


@pytest.fixture
def reader(project, monkeypatch):
    for name in ("shipgate.yaml", "drums.csv"):
        (project.path / name).unlink()
    shutil.copytree(ROOT / "examples/scores", project.path / "examples/scores")
    pl.DataFrame({"text": ["good", "bad"] * 60, "label": ["POSITIVE", "NEGATIVE"] * 60}).write_csv("reviews.csv")

    def classify(texts, truncation=False):
        assert truncation, "the real model stops at a text of over 512 tokens"
        orders = {"good": ("POSITIVE", "NEGATIVE"), "bad": ("NEGATIVE", "POSITIVE")}
        return [
            [{"label": orders[text][0], "score": 0.99}, {"label": orders[text][1], "score": 0.01}] for text in texts
        ]

    monkeypatch.setitem(sys.modules, "transformers", types.SimpleNamespace(pipeline=lambda *_, **__: classify))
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


@pytest.mark.parametrize("heading", sections("docs/recipes.md"))
def test_a_recipe_works_when_pasted_alone(reader, capsys, heading):
    follow(reader, capsys, "docs/recipes.md", sections("docs/recipes.md")[heading])


def test_no_page_with_commands_is_left_out():
    with_commands = {
        page for page in PAGES if any(block.language in ("python", "console", "yaml") for block in blocks(page))
    }
    assert with_commands == {*RUNNABLE, "docs/ci.md", "docs/file-formats.md", "docs/recipes.md", "docs/spark.md"}


def test_every_key_and_report_field_is_documented(project):
    reference = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    assert [key for key in LAYER_KEYS if f"| `{key}` |" not in reference] == []
    report = project.run().report
    fields = [*report, *report["layers"][0], *report["layers"][0]["classes"][0]]
    reference = (ROOT / "docs/reports.md").read_text(encoding="utf-8")
    assert [field for field in fields if not re.search(rf"`{field}(\[\])?`", reference)] == []


@pytest.mark.parametrize("page", PAGES)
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

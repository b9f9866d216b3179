"""Markdown and GitHub Actions, with names that try to be more than text."""

import html
import json

import pytest
from markdown_it import MarkdownIt

from tests.conftest import drums

NAMES = ("<img src=x>|*a* [b](c) `d` &amp;", "::error::x\n::stop-commands::y \x1b[31m", "##[error]010%0A")


def rendered(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


@pytest.fixture
def on_github(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project.path / "summary.md"))
    monkeypatch.setenv("GITHUB_WORKSPACE", str(project.path.parent))
    return project


def test_markdown_leads_with_failures_and_folds_the_rest(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.scores((5, 1, 5))
    project.run("--shipgate-report=md:gate.md")
    top, folded = rendered(project.read("gate.md")).split("<details>")
    assert top.startswith("<h2>shipgate: FAIL</h2>")
    assert "<strong>drums / snare lost recall since the baseline" in top
    assert "<td>DROPPED</td>" in top
    assert "<code>precision</code>" in top
    assert ("<td>kick</td>" in top, "<td>kick</td>" in folded) == (False, True)


def test_users_text_stays_text(on_github):
    frame = drums((1, 1, 1), names=NAMES)
    frame.with_columns(id=frame["id"] + NAMES[0] + NAMES[1], site=frame["label"]).write_parquet("drums.parquet")
    waiver = {NAMES[2]: {"waive": {"reason": "\n".join(NAMES)}}}
    layer = {"scores": "drums.parquet", "precision": 0.9, "slices": ["site"], "classes": waiver}
    on_github.write("shipgate.yaml", json.dumps({"layers": {NAMES[0] + NAMES[1]: layer}}))
    result = on_github.run("-v", "-rA", "--shipgate-report=md:gate.md")
    result.assert_outcomes(failed=2, xfailed=1)
    commands = [line for line in result.outlines if line.lstrip().startswith("::") or "##[" in line]
    assert len(commands) == 2
    assert all(line.startswith("::error file=") and "##[" not in line for line in commands)
    assert "\x1b" not in result.text + on_github.read("gate.md")
    page = rendered(on_github.read("gate.md"))
    assert f"<td>{html.escape(NAMES[0])}</td>" in page
    assert not any(tag in page for tag in ("<img", "<em>", "<a ", "<code>d"))


def test_github_gets_the_summary_and_annotations_without_a_flag(on_github):
    on_github.scores((5, 1, 5))
    on_github.configure("classes:\n  snare: {min_support: 5}")
    on_github.write("summary.md", "Earlier step")
    result = on_github.pytester.runpytest_inprocess("--shipgate")
    assert on_github.read("summary.md").startswith("Earlier step\n\n## shipgate: FAIL")
    (command,) = [line for line in result.outlines if line.startswith("::")]
    assert command.startswith(f"::error file={on_github.path.name}/shipgate.yaml,line=6,title=shipgate drums / snare::")
    assert "90%25 precision" in command
    assert "%0A  Best today" in command


def test_a_long_summary_is_cut_between_blocks(on_github):
    names = [f"class{index}" for index in range(30)]
    on_github.scores([1] * 30, names=names)
    on_github.write("summary.md", "x" * ((1 << 20) - 9000))
    result = on_github.run("--tb=no")
    added = on_github.read("summary.md").lstrip("x")
    assert 5000 < len(added.encode()) <= 9000
    assert "(shipgate.yaml:2).\n\n**This summary is cut to fit.**" in added
    assert sum(line.startswith("::error") for line in result.outlines) == 10
    assert "21 more fail" in result.text

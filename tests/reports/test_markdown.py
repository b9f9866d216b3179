"""Markdown and GitHub Actions, with names that try to be more than text."""

import html
import json

import pytest
from markdown_it import MarkdownIt

from tests.conftest import drums
from tests.measure.test_firing import CASCADE, write_cascade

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
    assert len(added.encode()) <= 9000
    assert "each cannot hold 90% precision" in added
    assert ".\n\n**This summary is cut to fit.**" in added
    assert added.count("<details>") == added.count("</details>")
    assert sum(line.startswith("::error") for line in result.outlines) == 10
    assert "21 more fail" in result.text


def test_it_leads_with_what_changed_since_the_ref(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.commit()
    project.scores((5, 2, 5))
    drop = project.run("--shipgate-against=main", "--shipgate-report=md:gate.md").classes["snare"]["regression"]["drop"]
    _, _, heading, changes, *_ = project.read("gate.md").split("\n\n")
    assert heading == "### Since main"
    assert changes.startswith(f"- Dropped: 'drums / snare' ({-100 * drop:.1f} points).")


def test_the_goal_the_coverage_and_the_estimates_are_in_view(project):
    project.scores((5, 5, 1))
    project.configure("prevalence: 0.2\nclasses: {hat: {recall: 0.9, max_fpr: 0.1}}")
    project.run("--shipgate-report=md:gate.md")
    top = project.read("gate.md").split("<details>")[0]
    assert "Goals: 90% precision at a prevalence of 20%, with 95% confidence (2 classes); 90% recall" in top
    assert "and a false-positive rate of 10% at most (1 class)" in top
    assert "No class fires on" in top
    assert "The rates are estimates for production" in top


def test_classes_that_are_behind_are_counted_and_folded_away(project):
    project.configure(top="baseline: base.json\n")
    project.scores((5, 5, 1))
    project.run("--shipgate-adopt", "--shipgate-report=md:gate.md")
    top, folded = project.read("gate.md").split("<details>")
    assert "1 class is behind" in top
    assert folded.startswith("<summary>drums: 2 classes passed, 1 behind")
    assert "| hat | behind |" in folded


def test_many_failures_are_told_by_their_reason_and_folded_in_full(project):
    project.scores([1] * 15, names=[f"class{index}" for index in range(15)])
    project.run("--tb=no", "--shipgate-report=md:gate.md")
    top, folded = project.read("gate.md").split("<details>", 1)
    assert "classes: each cannot hold 90% precision" in top
    assert len(top.splitlines()) < 50
    assert folded.count("**drums / class") == 15


def test_a_cascade_is_a_diagram_of_where_rows_are_lost(project):
    write_cascade()
    project.write("shipgate.yaml", CASCADE)
    classes = project.run("--shipgate-report=md:gate.md").classes
    line = next(line for line in project.read("gate.md").splitlines() if line.startswith("| → → leaf"))
    _, way_in, bar, *fates = (cell.strip() for cell in line.strip("|").split("|"))
    assert way_in.endswith("of 1,600 rows, from middle / kick")
    assert int(fates[0]) == classes["soft"]["held_out"]["tp"] + classes["hard"]["held_out"]["tp"]
    assert sum(map(int, fates)) == 800
    assert bar.count("█") == round(20 * int(fates[0]) / 800)


def test_colons_and_spaces_in_a_name_are_shown_as_typed(project):
    project.scores((1, 5, 5), names=("::a ::b  c", "snare", "hat"))
    project.run("--shipgate-report=md:gate.md")
    assert "::" not in project.read("gate.md")
    assert "<strong>drums / ::a ::b \xa0c cannot" in rendered(project.read("gate.md"))

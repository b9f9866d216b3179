"""The Markdown report, also with names that try to be more than text."""

import html
import json

import pytest
from markdown_it import MarkdownIt

from tests.conftest import drums
from tests.measure.test_cascade import CASCADE, write_cascade

pytestmark = pytest.mark.usefixtures("without_fragility")

NAMES = ("<img src=x>|*a* [b](c) `d` &amp;", "::error::x\n::stop-commands::y \x1b[31m", "##[error]010%0A")


def rendered(markdown):
    return MarkdownIt("commonmark").enable("table").render(markdown)


def test_markdown_leads_with_failures_and_folds_the_rest(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.scores((5, 1, 5))
    project.run("--shipgate-report=md:gate.md")
    top, folded = rendered(project.read("gate.md")).split("<details>")
    assert top.startswith("<h2>shipgate: FAIL</h2>")
    assert "<strong>drums / snare lost recall since the baseline" in top
    assert "<td>DROPPED</td>" in top
    assert "<code>regression_margin</code>" in top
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


def test_it_leads_with_what_changed_since_the_ref(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.commit()
    project.scores((5, 2, 5))
    drop = project.run("--shipgate-against=main", "--shipgate-report=md:gate.md").classes["snare"]["regression"]["drop"]
    _, _, heading, changes, *_ = project.read("gate.md").split("\n\n")
    assert heading == "### Since main"
    assert changes.startswith(f"- Dropped: 'drums / snare' ({-100 * drop:.1f} points).")


def test_the_counts_the_goal_and_the_estimates_are_in_view(project):
    project.scores((5, 5, 1))
    project.configure("prevalence: 0.2\nclasses: {hat: {recall: 0.9, max_fpr: 0.1}}")
    project.run("--shipgate-report=md:gate.md")
    top = project.read("gate.md").split("<details>")[0]
    assert "Goals: 90% precision at a prevalence of 20%, with 95% confidence (2 classes); 90% recall" in top
    assert "and a false-positive rate of 10% at most (1 class)" in top
    assert "1 failed, 2 passed" in top.partition("### drums")[2]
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


def test_a_waiver_is_in_view_once_and_its_class_starts_no_list(project):
    project.scores((1, 5, 5), names=("1. kick", "snare", "hat"))
    project.configure("classes: {1. kick: {waive: {reason: new microphones}}}")
    project.run("--shipgate-report=md:gate.md")
    top, folded = rendered(project.read("gate.md")).split("<details>")
    assert "<p>1. kick fails reach, waived: new microphones</p>" in top
    assert "microphones" not in folded


def test_the_way_to_accept_a_drop_is_set_as_code(project):
    project.configure(top="baseline: base.json\n")
    project.run("--shipgate-update")
    project.commit()
    project.scores((5, 1, 5))
    project.run("--shipgate-against=main", "--shipgate-report=md:gate.md", "--shipgate-report=html:gate.html")
    assert "`" not in rendered(project.read("gate.md"))
    assert "<code>waive: {reason: ..., checks: [regression]}</code>" in rendered(project.read("gate.md"))
    assert "<code>regression</code>" in project.read("gate.html")

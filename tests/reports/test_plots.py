"""The plots, in the HTML report and as figures, and the probe that reads them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import evaluate
from tests.conftest import CONFIG, drums
from tests.reports.browsing import (
    HOSTILE,
    detail_of,
    gated,
    hovered,
    legend,
    listed,
    open_file,
    opened,
    packed_details,
    place,
    reading,
    table,
)

SKILL = (3, 3, 1)


@pytest.fixture(scope="module")
def shared_report(tmp_path_factory):
    """A folder with the reports of one run, in which two classes pass and one fails."""
    folder = tmp_path_factory.mktemp("report")
    drums(SKILL).write_csv(folder / "drums.csv")
    (folder / "shipgate.yaml").write_text(CONFIG + "    classes: {snare: {shipped_threshold: 0.9}}")
    reports = ["--shipgate-report=html:report.html", "--shipgate-report=json:report.json"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    run = subprocess.run([sys.executable, "-m", "pytest", *reports], cwd=folder, env=environment, capture_output=True)
    assert run.returncode == 1, run.stdout
    return folder


@pytest.fixture(scope="module")
def shared_page(browser, shared_report):
    """Starting Plotly is most of the time that a page takes, so the tests share one."""
    trouble = []
    page = open_file(browser, shared_report / "report.html", trouble)
    yield page, trouble
    page.close()


@pytest.fixture
def page(shared_page):
    """The shared page, which is put back as it was after each test."""
    page, trouble = shared_page
    size = page.viewport_size
    yield page
    page.evaluate("dispatchEvent(new Event('afterprint')); location.hash = ''")
    page.locator(".detail").first.wait_for(state="detached")
    page.emulate_media(media="screen", color_scheme="light")
    page.set_viewport_size(size)
    page.mouse.move(0, 0)
    found, trouble[:] = list(trouble), []
    assert found == []


def counts_at(rows, name, rule):
    """As a service that was given the text of the rule would count."""
    _, sign, threshold = rule.split()
    score, truth = rows[f"p_{name}"].to_numpy(), (rows["label"] == name).to_numpy()
    fired = score >= float(threshold) if sign == ">=" else score <= float(threshold)
    return f"tp {(fired & truth).sum():,}, fn {(~fired & truth).sum():,}, fp {(fired & ~truth).sum():,}"


def test_a_class_is_drawn_when_opened_and_its_marked_point_is_the_tables(page, shared_report):
    assert page.locator(".plot").count() == 0
    curve, by_threshold, scores = opened(page, "snare").locator(".plot").all()
    shown = listed(page, "snare")
    marks = ["shipped, all rows", "held out, as in the table"]
    assert legend(curve) == ["chance 33.3%", "target 90%", *marks]
    lines = [f"threshold {shown['threshold']}", "shipped 0.9", "fold thresholds"]
    assert legend(by_threshold) == ["precision", "precision at least", "target 90%", "recall", *lines]
    assert scores.locator(".bars .point").count() == 80

    rows = drums(SKILL)
    (layer,) = json.loads((shared_report / "report.json").read_text())["layers"]
    counts = next(entry["held_out"] for entry in layer["classes"] if entry["name"] == "snare")
    assert hovered(curve, marks[1])[1:] == [
        f"precision {shown['precision']} ({counts['tp']} of {counts['tp'] + counts['fp']} right)",
        f"recall {shown['recall']} ({counts['tp']} of 300 positives found)",
    ]
    held_out = curve.evaluate("(plot, name) => plot.data.find((trace) => trace.name === name)", marks[1])
    assert [f"{held_out[axis][0]:.1%}" for axis in "xy"] == [shown["recall"], shown["precision"]]
    worst = rows.filter(pl.col("label") != "snare").sort("p_snare").row(-1, named=True)
    top = table(detail_of(page, "snare"), "Top false positives")[0]
    assert top == [worst["id"], worst["label"], f"{worst['p_snare']:.4g}"]


def test_the_probe_gives_the_counts_from_anywhere_by_mouse_and_keyboard(page):
    rows = drums(SKILL)
    kick = opened(page, "kick")
    curve, by_threshold, scores = kick.locator(".plot").all()
    start = reading(kick)
    assert start[0] == f"score >= {listed(page, 'kick')['threshold']}"
    seen = []
    for plot, x, y in ((curve, 0.3, 0.5), (by_threshold, 0.1, 0.1), (scores, 0.7, 50)):
        page.mouse.move(*place(plot, x, y))
        seen.append(reading(kick))
    assert float(seen[0][2].split()[1].rstrip("%")) == pytest.approx(30, abs=2)
    assert [float(lines[0].split()[2]) for lines in seen[1:]] == pytest.approx([0.1, 0.7], abs=0.02)
    assert kick.locator(".cursor:visible").count() == 3
    page.mouse.move(0, 0)
    assert reading(kick) == start
    curve.press("ArrowRight")
    seen.append(reading(kick))
    assert float(seen[-1][0].split()[2]) > float(start[0].split()[2])
    kick.get_by_label("Try a threshold").press("Home")
    seen.append(reading(kick))
    assert seen[-1][-1] == "on all rows: tp 300, fn 0, fp 600"
    for lines in (start, *seen):
        assert lines[-1] == f"on all rows: {counts_at(rows, 'kick', lines[0])}"


def test_a_recall_goal_on_weighted_distances_is_drawn_as_such_without_a_word_of_precision(project):
    rows = drums((3, 5, 1)).with_columns(-pl.col("^p_.*$") + 1, w=1 + pl.col("fold"))
    rows.write_csv("drums.csv")
    keys = "scores: drums.csv, recall: 0.9, max_fpr: 0.2, lower_is_better: true, columns: {weight: w}"
    project.write("shipgate.yaml", f"layers: {{drums: {{{keys}}}}}")
    path, _ = gated(project, "--shipgate-report=md:gate.md")
    details = packed_details(path)  # the failure comes first
    kick = details[1]["fields"]
    assert kick["curve_title"] == "Recall against false-positive rate (ROC)"
    assert (kick["y_level_name"], kick["x_level_name"]) == ("recall target 90%", "fpr limit 20%")
    threshold, tp, fn, fp, recall = (kick[key][kick["start"]] for key in ("threshold", "tp", "fn", "fp", "recall"))
    assert f"tp {tp}, fn {fn}, fp {fp}" == counts_at(rows, "kick", f"score <= {threshold}")
    positives = rows.filter(pl.col("label") == "kick")
    assert recall == pytest.approx(np.average(positives["p_kick"] <= threshold, weights=positives["w"]), abs=1e-4)
    assert "estimated recall" in kick["reading"]
    assert "precision" not in (in_view(path) + json.dumps(details) + project.read("gate.md")).lower()


def in_view(path):
    return path.read_text(encoding="utf-8").partition("<main>")[2].partition("</main>")[0]


def test_hard_labels_have_their_goals_in_place_of_a_curve(project):
    pl.DataFrame({"label": ["a", "b"] * 100, "said": ["a", "b"] * 90 + ["b", "b"] * 10}).write_csv("said.csv")
    project.write("shipgate.yaml", "layers: {judge: {scores: said.csv, columns: {prediction: said}, recall: 0.85}}")
    path, _ = gated(project)
    assert ">threshold<" not in in_view(path)
    detail = packed_details(path)[0]
    assert (detail["fields"]["goal_rates"], "curve_title" in detail["fields"]) == ([0.9], False)
    assert "<td>85% recall<td>not yet shown<td>90.0%<td>83.6%" in detail["html"]


def test_the_toolbar_leads_nowhere_and_saves_a_picture(page):
    plot = opened(page, "kick").locator(".plot").first
    titles = plot.locator(".modebar-btn").evaluate_all("buttons => buttons.map((button) => button.dataset.title)")
    assert titles[:3] == ["Zoom", "Pan", "Reset axes"]
    assert len(titles) == 4
    assert page.locator("[href^=http]").count() == 0
    plot.hover()
    with page.expect_download() as download:
        plot.locator(".modebar-btn").last.click()
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")


def test_the_keyboard_opens_a_class_whose_plots_follow_the_colour_scheme(page):
    page.locator("#overview > thead button").last.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    page.locator(".detail[aria-busy=false]").wait_for()
    assert page.locator(":focus").get_attribute("aria-expanded") == "true"
    for scheme, paper in (("dark", "rgb(20, 24, 29)"), ("light", "rgb(255, 255, 255)")):
        page.emulate_media(color_scheme=scheme)
        page.locator(f'.main-svg[style*="{paper}"]').nth(2).wait_for()
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper
    page.keyboard.press("Space")
    assert page.locator(".detail").count() == 0


def test_on_paper_it_is_light_and_nothing_is_cut_off(page):
    page.emulate_media(color_scheme="dark")
    kick = opened(page, "kick")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    kick.locator('.main-svg[style*="rgb(255, 255, 255)"]').nth(2).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert not kick.locator(".probe").is_visible()


@pytest.mark.parametrize("name", [HOSTILE, None], ids=["class", "overview"])
def test_hostile_names_stay_text_in_figures(visit, tmp_path, name):
    rows = drums()
    labels = rows["label"].replace("kick", HOSTILE)
    result = evaluate(labels, rows[:, 3:].to_numpy(), classes=[HOSTILE, "snare", "hat"], precision=0.9)
    result.plot(name).write_html(tmp_path / "figure.html")
    page = visit(tmp_path / "figure.html")
    page.locator(".legendtext").first.wait_for()
    assert HOSTILE in page.locator(".gtitle, .legendtext").all_text_contents()

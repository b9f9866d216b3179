"""The HTML report, as a file and in headless Chromium."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate, evaluate
from pytest_shipgate.config.target import Target
from pytest_shipgate.facts import Counts
from pytest_shipgate.measure.picture import picture
from pytest_shipgate.reports.html import render_html
from pytest_shipgate.results import ClassResult, GateResult, LayerResult
from tests.conftest import drums

HOSTILE = "</script><img src=x onerror=alert(1)><b>&amp;%{x}$a$<!--"


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    with api.sync_playwright() as playwright:
        programs = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        if not (program := next(filter(None, map(shutil.which, programs)), None)):
            pytest.skip("there is no Chromium")
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a file or a result. The test fails on any console message, dialog or request for something else."""
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 1400}, offline=True), []
    page.on("console", lambda message: message.type in ("error", "warning") and trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    own = ("data:", "blob:", (tmp_path / "report.html").as_uri())
    page.on("request", lambda request: request.url.startswith(own) or trouble.append(request.url))

    def visit(report):
        html = report.read_text(encoding="utf-8") if isinstance(report, Path) else render_html(report)
        (tmp_path / "report.html").write_text(html, encoding="utf-8")
        page.goto(own[-1])
        return page

    yield visit
    page.close()
    assert trouble == []


def gated(project, *options):
    path = project.path / "report.html"
    return path, project.run("--shipgate", f"--shipgate-report=html:{path}", *options)


def opened(page, name):
    row = page.locator("tr[data-index]", has=page.get_by_role("button", name=name, exact=True))
    row.get_by_role("button").click()
    detail = row.locator("+ .detail[aria-busy=false]")
    detail.wait_for()
    return detail


def names(page):
    return [name.strip() for name in page.locator("tr[data-index]:visible > th").all_inner_texts()]


def cells(row):
    return [text.strip() for text in row.locator("th, td").all_inner_texts()]


def hovered(plot, name, index=0):
    """What the page shows with the mouse on a point of a trace."""
    plot.scroll_into_view_if_needed()
    place = """(plot, [name, index]) => {
        const trace = plot.data.find((trace) => trace.name === name), box = plot.getBoundingClientRect();
        const {xaxis, yaxis} = plot._fullLayout;
        return [box.x + xaxis._offset + xaxis.d2p(trace.x[index]), box.y + yaxis._offset + yaxis.d2p(trace.y[index])];
    }"""
    plot.page.mouse.move(*plot.evaluate(place, [name, index]))
    plot.locator(".hovertext").wait_for()
    return plot.locator(".hovertext tspan.line").all_text_contents()


def made_up(name, tp, fp, fn, **more):
    return ClassResult(name, Target(0.9), 1, Counts(tp, fp, fn), **more)


def test_a_class_is_drawn_when_opened_and_hovering_gives_its_figures(project, visit):
    project.scores((5, 3, 1))
    project.configure("classes: {snare: {shipped_threshold: 0.9}}")
    path, run = gated(project)
    page = visit(path)
    assert page.inner_text("h1") == "shipgate: FAIL"
    assert names(page)[0] == "hat"
    assert page.locator(".plot").count() == 0

    curve, by_threshold, scores = opened(page, "snare").locator(".plot").all()
    threshold = run.classes["snare"]["threshold"]
    assert curve.locator(".legendtext").all_text_contents() == [
        *("chance 33.3%", "target 90%", "held out", "shipped", "operating point")
    ]
    assert by_threshold.locator(".legendtext").all_text_contents() == [
        *("precision", "lower bound", "recall", "target 90%", f"threshold {threshold:.4g}", "shipped 0.9"),
        "fold thresholds",
    ]
    assert scores.locator(".bars .point").count() == 80

    table = drums((5, 3, 1))
    right = table.filter(pl.col("p_snare") >= threshold)["label"] == "snare"
    assert hovered(curve, "operating point") == [
        "operating point",
        f"threshold {threshold}",
        f"precision {right.mean():.1%} ({right.sum()} of {len(right)})",
        f"recall {right.sum() / 300:.1%} ({right.sum()} of 300)",
    ]
    shown = " ".join(hovered(by_threshold, "recall", 40))
    figures = re.fullmatch(r"threshold (\S+) precision (\S+)%, at least (\S+)% recall (\S+)%", shown)
    at, precision, lower, recall = map(float, figures.groups())
    right = table.filter(pl.col("p_snare") >= at - 5e-5)["label"] == "snare"
    assert (precision, recall) == pytest.approx((100 * right.mean(), right.sum() / 3), abs=0.01)
    assert lower < precision

    failing = opened(page, "hat")
    assert failing.locator("pre").inner_text().startswith("drums / hat cannot hold 90% precision")
    worst = table.filter(pl.col("label") != "hat").sort("p_hat").row(-1, named=True)
    top = failing.locator("table", has_text="Top false positives").locator("tbody tr").first
    assert cells(top) == [worst["id"], worst["label"], f"{worst['p_hat']:.4g}"]


def test_the_toolbar_leads_nowhere_and_saves_a_picture(project, visit):
    page = visit(gated(project)[0])
    plot = opened(page, "kick").locator(".plot").first
    titles = plot.locator(".modebar-btn").evaluate_all("buttons => buttons.map((button) => button.dataset.title)")
    assert titles[:3] == ["Zoom", "Pan", "Reset axes"]
    assert len(titles) == 4
    assert page.locator("[href^=http]").count() == 0
    plot.hover()
    with page.expect_download() as download:
        plot.locator(".modebar-btn").last.click()
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")


def test_the_keyboard_opens_a_class_whose_plots_follow_the_colour_scheme(project, visit):
    page = visit(gated(project)[0])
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


def test_sorting_is_by_value_and_what_is_undefined_goes_last(visit):
    classes = [made_up("c10", 100, 0, 0), made_up("c2", 9, 91, 0), made_up("silent", 0, 0, 5), made_up("c1", 1, 1, 0)]
    page = visit(GateResult([LayerResult("drums", "", 1, classes=classes)]))
    assert cells(page.locator("tr[data-index]").nth(2)) == ["silent", "pass", "90%", "5", "-", "-", "0.0%", "-"]
    assert "no scores to plot" in opened(page, "c2").inner_text()
    for heading, order in (
        ("precision", ["c2", "c1", "c10", "silent"]),
        ("precision", ["c10", "c1", "c2", "silent"]),
        ("class", ["c1", "c2", "c10", "silent"]),
    ):
        page.locator("thead button").get_by_text(heading, exact=True).press("Enter")
        assert names(page) == order
    assert page.inner_text("[aria-sort=ascending]").strip() == "class"
    assert page.inner_text("tr:has(+ .detail) > th").strip() == "c2"


def test_filtering_is_by_name_check_and_verdict(project, visit):
    project.scores((5, 5, 1))
    page = visit(gated(project)[0])
    for text, verdict, left in (("SNA", "", ["snare"]), ("reach", "", ["hat"]), ("a", "pass", ["snare"])):
        page.get_by_label("Filter").fill(text)
        page.get_by_label("Verdict").select_option(verdict)
        assert names(page) == left
    assert page.inner_text("#shown") == "1 of 3 classes"


def test_slices_and_the_change_since_the_baseline_are_shown(project, visit):
    project.configure("slices: [room]", top="baseline: baseline.json\n")
    room = pl.Series("room", ["rare"] * 9 + ["usual"] * 891)
    drums((5, 5, 5, 5), names=("kick", "snare", "hat", "gong")).with_columns(room).write_csv(project.path / "drums.csv")
    project.run("--shipgate-update")
    drums((2.5, 5, 5)).with_columns(room).write_csv(project.path / "drums.csv")
    page = visit(gated(project)[0])
    kick = opened(page, "kick")
    slices = kick.locator("table", has_text="Slices").locator("tbody tr").all()
    assert [cells(row)[:2] for row in slices] == [["room=rare", "inconclusive"], ["room=usual", "pass"]]
    change = cells(kick.locator("table", has_text="against the baseline").locator("tbody tr"))
    assert change[0] == "DROPPED"
    assert cells(page.locator("tr.open"))[-1] == f"DROPPED {change[3]}"
    gong = opened(page, "gong")
    assert "has vanished from the data" in gong.inner_text()
    assert cells(gong.locator("tbody tr").first) == ["held out", "-", "-", "-", "0", "0", "0"]


def test_errors_unjudged_classes_review_items_and_notes_are_shown_as_text(visit):
    layers = [
        LayerResult(f"broken{HOSTILE}", "", 1, error=f"no file {HOSTILE}"),
        LayerResult("unfed", "", 1, unreached=True),
        LayerResult("partial", "", 1, not_judged=[HOSTILE], notes=[f"layer note {HOSTILE}"], review=["class removed"]),
    ]
    page = visit(GateResult(layers, against=HOSTILE, review=[f"target {HOSTILE}"], notes=["run note \u202e"]))
    page.get_by_text("1 class not judged in this run").click()
    lines = page.inner_text("body").splitlines()
    assert {
        "shipgate: FAIL",
        "1 layer in error, 1 class not judged, 1 layer not judged",
        *(start + HOSTILE for start in ("", "broken", "Error: no file ", "layer note ", "target ")),
        f"For the reviewer, since {HOSTILE}",
        "class removed",
        r"run note \u202e",
    } <= set(lines)
    assert any(line.startswith("Not judged: no test fed it.") for line in lines)


def test_hostile_names_stay_text_in_tables_messages_and_plots(project, visit):
    table = drums((5, 1, 5), names=("kick", HOSTILE, "hat")).with_columns(
        id=pl.col("id") + HOSTILE, room=pl.lit(HOSTILE), fold=pl.col("fold").cast(str) + HOSTILE
    )
    table.write_csv(project.path / "drums.csv")
    project.configure(f"slices: [room]\nclasses: {json.dumps({HOSTILE: {'waive': {'reason': HOSTILE}}})}")
    path, _ = gated(project)
    assert "<img src=x" not in path.read_text(encoding="utf-8")
    page = visit(path)
    text = opened(page, HOSTILE).inner_text()
    for expected in (f"Waived: {HOSTILE}", f"drums / {HOSTILE} cannot hold", f"room={HOSTILE}"):
        assert expected in text
    assert re.search(rf"clip\d+{re.escape(HOSTILE)}\t", text)
    by_threshold = opened(page, "kick").locator(".plot").nth(1)
    assert HOSTILE in hovered(by_threshold, "fold thresholds")[1]
    assert page.locator("img, b").count() == 0


@pytest.mark.parametrize("name", [HOSTILE, None], ids=["class", "overview"])
def test_hostile_names_stay_text_in_figures(visit, tmp_path, name):
    table = drums()
    labels = table["label"].replace("kick", HOSTILE)
    result = evaluate(labels, table[:, 3:].to_numpy(), classes=[HOSTILE, "snare", "hat"], precision=0.9)
    result.plot(name).write_html(tmp_path / "figure.html")
    page = visit(tmp_path / "figure.html")
    page.locator(".legendtext").first.wait_for()
    assert HOSTILE in page.locator(".gtitle, .legendtext").all_text_contents()


def test_the_policy_allows_no_source_and_only_the_scripts_of_the_page(visit):
    policy = visit(GateResult([])).get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    rules = {name: sources for name, *sources in map(str.split, policy.split(";"))}
    assert rules["default-src"] == ["'none'"]
    assert all(source.startswith("'sha256-") for source in rules.pop("script-src"))
    assert {source for sources in rules.values() for source in sources} == {
        "'none'",
        "'unsafe-inline'",
        "data:",
        "blob:",
    }


def test_embedded_json_holds_no_angle_bracket():
    data = re.search(r'type="application/json">(.*?)</script>', render_html(GateResult([])))[1]
    assert "<" not in data
    assert "<br>" in str(json.loads(data))


def test_a_thousand_failing_classes_with_full_saturated_curves_stay_under_15_mb():
    rng = np.random.default_rng(0)
    truth = np.arange(30_000) % 3 == 0
    one = calibrate(truth, 1 - 1e-9 * rng.normal(8 - 2 * truth), precision=0.9999)
    result = replace(one._result, picture=picture(one._result, one._column()))
    assert result.false_positives
    assert len(result.picture.thresholds) >= 145
    labels = ", ".join(f"class {index}" for index in range(300))  # of one multi-label row
    result.false_positives.top[:] = [(name, score, labels) for name, score, _ in result.false_positives.top]
    classes = [replace(result, name=f"class {index}") for index in range(1000)]  # each is compressed on its own
    assert len(render_html(GateResult([replace(one._outcome, classes=classes)])).encode()) < 15e6

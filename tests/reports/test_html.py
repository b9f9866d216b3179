"""The HTML report in headless Chromium: what it says, and finding one's way in it."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import calibrate
from pytest_shipgate.reports.html import render_html
from pytest_shipgate.results import Finding, GateResult, LayerResult
from tests.conftest import drums
from tests.measure.test_cascade import CASCADE, write_cascade
from tests.reports.browsing import (
    HOSTILE,
    behind,
    detail_of,
    failing,
    gate_of,
    gated,
    hovered,
    listed,
    made_up,
    names,
    opened,
    packed_details,
    place,
    reading,
    row_of,
    sliced,
    table,
)


def first_row(detail, caption):
    return re.search(f"{caption}.*?<tbody><tr><td>(.*?)(<tr>|\n)", detail["html"], re.DOTALL)[1].split("<td>")


def test_the_first_screen_has_each_failure_with_its_reason_and_remedy(project, visit):
    project.scores((5, 3, 1, 1), names=("kick", "snare", "hat", "gong"))
    project.configure("classes: {snare: {precision: 0.7, max_swing: 0.0001}, kick: {precision: 0.999}}")
    project.commit()
    path, run = gated(project)
    page = visit(path, height=720)
    assert page.inner_text("h1") == "shipgate: FAIL"
    commit = project.git("rev-parse", "--short", "HEAD").strip()
    assert re.fullmatch(rf"shipgate.yaml, commit {commit}.*, \d{{4}}-\d\d-\d\d \d\d:\d\d UTC", page.inner_text("#run"))
    box = page.locator("#failures").bounding_box()
    assert box["y"] + box["height"] < 720
    swing = page.locator(".reason", has_text="drums / snare").inner_text()
    assert "has fold thresholds that swing too much" in swing
    assert "raise max_swing, or waive it (shipgate.yaml:5)." in swing
    assert "2 classes: each cannot hold 90% precision" in page.inner_text("#failures")
    assert page.locator("#failures .remedy:visible").count() == 3
    assert page.get_by_role("link", name="drums / hat").get_attribute("href") == "#open=drums/hat"
    pairs = [(count, name, winner) for name, one in run.classes.items() for winner, count in one["misses"].items()]
    count, name, winner = max(pairs, key=lambda pair: pair[0])
    assert table(page, "Most confused pairs")[0] == [name, winner, str(count), f"{count / 225:.1%}"]


def test_it_leads_with_what_changed_and_has_a_word_for_each_change(project, visit):
    project.configure(top="baseline: baseline.json\n")
    project.scores((5, 3.5, 5, 5), names=("kick", "snare", "hat", "gong"))
    project.run("--shipgate-update")
    project.commit()
    project.scores((2.5, 3.5, 5), seed=3)
    project.configure("max_recall_swing: 0.9", top="baseline: baseline.json\n")
    path, _ = gated(project, "--shipgate-against=main")
    page = visit(path)
    assert page.locator("main h2").all_inner_texts() == ["Since main", "For the reviewer, since main"]
    change = first_row(packed_details(path)[names(page).index("kick")], "against the baseline")
    assert change[0] == "DROPPED"
    assert f"Dropped: 'drums / kick' ({change[3]} points)." in page.inner_text("#changes")
    assert "Removed: 'drums / gong'." in page.inner_text("#changes")
    assert listed(page, "kick")["recall change"] == f"{change[3]} DROPPED"
    assert re.fullmatch(r"[-+][\d.]+ within (noise|margin)", listed(page, "snare")["recall change"])
    assert "has vanished from the data" in opened(page, "gong").inner_text()


def test_a_layer_that_drops_as_a_whole_is_explained():
    finding = Finding("regression", "has dropped as a whole since main", ("It lost 2.0 points.",), "Fix the model")
    page = render_html(
        GateResult([LayerResult("drums", "gate.yaml", 3, classes=[made_up("kick")], findings=[finding])])
    )
    assert re.findall(r"<(?:h3|p)\b.*?>(.*)</", page.partition('id="failures"')[2].partition("</section>")[0]) == [
        "drums has dropped as a whole since main.",
        "It lost 2.0 points.",
        "Fix the model, or waive <code>regression</code> (gate.yaml:3).",
    ]


def test_classes_that_are_behind_or_fragile_say_so(visit):
    page = visit(gate_of([made_up("kick", meets_target=True, failing_halves=30, steady_target=0.85), behind("hat")]))
    assert [listed(page, name)["verdict"] for name in ("kick", "hat")] == ["pass, fragile", "behind"]
    page.get_by_label("Show").select_option("fragile")
    assert names(page) == ["kick"]
    assert "It should keep a target of 0.85." in opened(page, "kick").inner_text()


def test_a_cascade_shows_where_rows_are_lost(project, visit):
    frames = write_cascade()
    project.write("shipgate.yaml", CASCADE)
    path, run = gated(project)
    page = visit(path)
    assert page.locator(".stage strong").all_inner_texts() == ["router", "middle", "leaf"]
    router = frames["router"]
    passed = (router["p_drum"] >= router["p_cymbal"]) & (router["p_drum"] >= run.classes["drum"]["threshold"])
    upstream = int(((router["label"] == "drum") & ~passed).sum())
    found = sum(run.classes[name]["held_out"]["tp"] for name in ("kick", "snare"))
    middle = page.locator(".stage").nth(1)
    assert f"middle gets {passed.sum():,} of 1,600 rows, from router / drum" in middle.inner_text()
    fates = [f"{found:,} found", f"{1200 - found - upstream} lost here", f"{upstream} lost upstream"]
    assert middle.locator("p span").all_inner_texts() == fates
    assert "of the rows get no class" in page.inner_text("#layers")


def test_a_fed_layer_under_the_strict_method_shows_its_shipped_policy(project, visit):
    project.run("--shipgate-report=policy:live.json")
    shipped = json.loads(project.read("live.json"))["layers"]["drums"]["kick"]["threshold"]
    keys = "scores: fixture, precision: 0.9, method: strict, shipped_policy: live.json"
    project.write("shipgate.yaml", f"layers: {{drums: {{{keys}}}}}")
    project.write(
        "test_model.py",
        """
        import polars as pl

        def test_model(shipgate):
            rows = pl.read_csv("drums.csv")
            shipgate.check("drums", rows["label"], rows[:, 3:].to_numpy(), classes=["kick", "snare", "hat"])
        """,
    )
    path, _ = gated(project)
    page = visit(path)
    assert "Goal: 90% precision, with 95% confidence by the strict method." in page.inner_text("#layers")
    row = listed(page, "kick")
    assert list(row).index("shipped") == list(row).index("threshold") + 1
    assert float(row["shipped"]) == pytest.approx(shipped, abs=0.01)
    assert packed_details(path)[names(page).index("kick")]["fields"]["shipped_name"] == f"shipped {row['shipped']}"


def test_of_many_slices_only_the_failures_stay_in_view(visit):
    kick = opened(visit(gate_of([failing("kick", slices=sliced(*["pass"] * 19, "fail"))])), "kick")
    assert [row[:2] for row in table(kick, "Slices")] == [["site=19", "FAIL"]]
    kick.get_by_text("19 more rows").click()
    assert kick.locator(".table", has_text="Slices").locator("tbody tr:visible").count() == 20


def test_a_false_positive_of_an_npy_file_is_named_by_its_index(project):
    rows = drums((1, 5, 5))
    truth, score = (rows["label"] == "kick").to_numpy(), rows["p_kick"].to_numpy()
    np.save("score.npy", score)
    np.save("truth.npy", truth.astype(int))
    project.write("shipgate.yaml", "layers: {m: {scores: score.npy, truth: truth.npy, precision: 0.9}}")
    (detail,) = packed_details(gated(project)[0])
    worst = first_row(detail, "Top false positives")[0]
    assert worst.endswith(f"index {np.where(truth, -1, score).argmax()}")


def test_names_are_shown_as_typed_and_long_ones_wrap(visit):
    typed = ("::a ::b##[c", "two  spaces", "long" * 100)
    page = visit(gate_of([failing(typed[0]), made_up(typed[1]), made_up(typed[2])]))
    assert sorted(names(page)) == sorted(typed)
    assert page.inner_text("#failures a") == f"drums / {typed[0]}"
    page.click("#failures a")
    assert detail_of(page, typed[0]).locator("pre").inner_text().startswith(f"drums / {typed[0]} is too weak")
    assert page.locator(".cards").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 1280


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
    rows = drums((5, 1, 5), names=("kick", HOSTILE, "hat")).with_columns(
        id=pl.col("id") + HOSTILE, room=pl.lit(HOSTILE), fold=pl.col("fold").cast(str) + HOSTILE
    )
    rows.write_csv(project.path / "drums.csv")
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
    result = one._pictured()
    assert result.measured.false_positives
    assert len(result.measured.picture.thresholds) >= 145
    labels = ", ".join(f"class {index}" for index in range(300))  # of one multi-label row
    result.measured.false_positives.top[:] = [
        (name, score, labels) for name, score, _ in result.measured.false_positives.top
    ]
    classes = [result._replace(name=f"class {index}") for index in range(1000)]  # each is compressed on its own
    assert len(render_html(GateResult([replace(one._outcome, classes=classes)])).encode()) < 15e6


def sort_by(page, heading):
    page.locator("thead button").get_by_text(heading, exact=True).press("Enter")


def test_sorting_is_by_value_and_what_is_undefined_goes_last(visit):
    classes = [made_up("c10", 100, 0, 0), made_up("c2", 9, 91, 0), made_up("silent", 0, 0, 5), made_up("c1", 1, 1, 0)]
    page = visit(gate_of(classes))
    assert listed(page, "silent")["precision"] == "-"
    assert "no scores to plot" in opened(page, "c2").inner_text()
    for heading, order in (
        ("precision", ["c2", "c1", "c10", "silent"]),
        ("precision", ["c10", "c1", "c2", "silent"]),
        ("class", ["c1", "c2", "c10", "silent"]),
    ):
        sort_by(page, heading)
        assert names(page) == order
    assert page.inner_text("[aria-sort=ascending]").strip() == "class"
    assert page.inner_text("tr:has(+ .detail) > th") == "c2"


def test_among_a_thousand_classes_the_very_name_comes_first_and_a_new_order_starts_at_its_top(visit):
    page = visit(gate_of([made_up(str(999 - index), tp=index + 1) for index in range(1000)]), height=700)
    page.evaluate("scrollTo(0, 9000)")
    page.mouse.click(*(page.locator("thead button").first.bounding_box()[side] + 5 for side in "xy"))
    assert 0 < row_of(page, "0").bounding_box()["y"] < 150
    sort_by(page, "class")
    page.get_by_label("Filter").fill("7")
    assert names(page)[:2] == ["7", "997"]
    assert page.inner_text("#shown") == "271 of 1,000 classes"


def test_the_filter_is_for_names_and_the_lists_are_for_the_rest(project, visit):
    project.write("shipgate.yaml", "defaults: {precision: 0.9}\nlayers: {a: {scores: drums.csv}, b: {scores: b.csv}}")
    drums((5, 5, 1), names=("tom", "snare drum", "gong")).write_csv("b.csv")
    page = visit(gated(project)[0])
    for text, show, layer, left in (
        ("SNA", "", "", ["snare", "snare drum"]),
        ("reach", "", "", []),
        ("b", "", "", []),
        ("", "check-reach", "", ["gong"]),
        ("", "reason-1", "", ["gong"]),
        ("o", "pass", "b", ["tom"]),
    ):
        page.get_by_label("Filter").fill(text)
        page.get_by_label("Show").select_option(show)
        page.get_by_label("Layer").select_option(layer)
        assert names(page) == left


def test_the_address_keeps_the_class_the_filter_and_the_order(visit):
    odd = "a/b &c=#%2F+é"
    page = visit(gate_of([made_up(name) for name in ("ab", odd, "z", "ac")]))
    page.get_by_label("Filter").press_sequentially("a ")
    sort_by(page, "class")
    sort_by(page, "class")
    opened(page, odd)
    page.reload()
    detail_of(page, odd)
    assert names(page) == ["ac", "ab", odd]
    assert page.get_by_label("Filter").input_value() == "a "
    page.go_back()
    assert page.locator(".detail").count() == 0
    assert names(page) == ["ac", "ab", odd]
    for _ in range(3):
        page.go_back()
    assert names(page) == ["ab", odd, "z", "ac"]
    page.go_forward()
    assert page.get_by_label("Filter").input_value() == "a "


def test_a_link_from_another_run_opens_what_is_still_there(visit):
    page = visit(gate_of([made_up(f"c{index}") for index in range(200)]), height=700)
    page.goto(page.url + "#show=reason-9&layer=gone&sort=gone&open=drums/gone&open=drums/c150")
    detail_of(page, "c150")
    page.locator("tr.open :focus").wait_for()
    assert len(names(page)) == 200
    assert 0 < row_of(page, "c150").bounding_box()["y"] < 150


def test_it_fits_a_phone_where_a_finger_reads_the_plots(project, visit):
    project.scores((3, 1, 1), names=("kick", "long" * 50, "hat"))
    project.configure("shipped_threshold: 0.9")
    page = visit(gated(project)[0], phone=True)
    kick = opened(page, "kick")
    assert page.evaluate("[document.documentElement.scrollWidth, innerWidth]") == [390, 390]
    lines = """cells => cells.map((cell) => {
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    })"""
    assert set(kick.locator(".table", has_text="Counts").locator("td:nth-child(n + 3)").evaluate_all(lines)) == {1}
    assert all(340 < plot.bounding_box()["width"] < 390 for plot in kick.locator(".plot").all())
    page.touchscreen.tap(*place(kick.locator(".plot").nth(1), 0.2, 0.3))
    assert float(reading(kick)[0].removeprefix("score >= ")) == pytest.approx(0.2, abs=0.02)
    assert 0 <= kick.locator(".probe").bounding_box()["y"] < 600

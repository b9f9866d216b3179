"""Finding one's way in the HTML report: order, filters, the address, a phone and paper."""

import pytest

from tests.conftest import drums
from tests.reports.browsing import detail_of, gate_of, gated, listed, made_up, names, opened, place, reading, row_of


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
    project.scores((3, 1, 5), names=("kick", "long" * 50, "hat"))
    project.configure("shipped_threshold: 0.9")
    page = visit(gated(project)[0], phone=True)
    kick = opened(page, "kick")
    assert page.evaluate("[document.documentElement.scrollWidth, innerWidth]") == [390, 390]
    assert all(340 < plot.bounding_box()["width"] < 390 for plot in kick.locator(".plot").all())
    page.touchscreen.tap(*place(kick.locator(".plot").nth(1), 0.2, 0.3))
    assert float(reading(kick)[0].removeprefix("score >= ")) == pytest.approx(0.2, abs=0.02)
    assert 0 <= kick.locator(".probe").bounding_box()["y"] < 600


def test_on_paper_it_is_light_and_nothing_is_cut_off(project, visit):
    page = visit(gated(project)[0])
    page.emulate_media(color_scheme="dark")
    kick = opened(page, "kick")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 1000})
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    kick.locator('.main-svg[style*="rgb(255, 255, 255)"]').nth(2).wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 700
    assert not kick.locator(".probe").is_visible()

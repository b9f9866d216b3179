"""What a run says is chosen once, and every report lays it out."""

import re
from html import unescape

import pytest

from pytest_shipgate.reports import blocks, html, markdown, terminal
from pytest_shipgate.reports.blocks import Failures, Listing, Section, layer_block, run_blocks
from pytest_shipgate.reports.sentences import Note
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.results import GateResult, LayerResult
from pytest_shipgate.snapshots import Change, LayerChange
from tests.reports.browsing import behind, failing, gate_of, made_up, sliced, waived


def in_terminal(gate):
    return " ".join(" ".join(terminal.gate_lines(gate, verbose=False)).split())


def in_markdown(gate):
    return unescape(markdown.render_markdown(gate))


def in_html(gate):
    page = html.render_html(gate)
    return unescape(page[page.index("<body>") : page.index("</main>")])


def first_cells(listing, *visibilities):
    return [row[0] for row in listing.table(*visibilities).rows]


def failures_of(gate):
    (failures,) = [block for block in run_blocks(gate) if isinstance(block, Failures)]
    return failures


@pytest.mark.parametrize("layout", [in_terminal, in_markdown, in_html])
def test_every_report_has_every_note_list_and_reason(layout):
    classes = [waived("gong"), *(failing(f"c{index}") for index in range(11))]
    layers = [
        LayerResult("drums", "", 1, classes=classes, left_out={"blank": 3}, doubts=["Odd labels."], review=["A drop."]),
        LayerResult("horns", "", 1, error="no file"),
    ]
    text = layout(GateResult(layers, against="main", review=["A lower target."], notes=["A remark."]))
    for sentence in (
        *("For the reviewer, since main", "A lower target.", "A drop."),
        *("Warning, drums: Odd labels.", "A remark."),
        *("11 classes: each is too weak.", "Retrain, or waive it."),
        *("Left out: blank (3).", "gong fails reach, waived: rare", "no file"),
    ):
        assert text.count(sentence) == 1, sentence


@pytest.mark.parametrize("layout", [in_terminal, in_markdown, in_html])
def test_a_layer_that_dropped_is_named_even_if_the_run_selected_none_of_its_classes(layout):
    layer = LayerResult("drums", "", 1, not_judged=["kick"], change=LayerChange("dropped", 0.02, 0.001, 0.0))
    assert re.search("Dropped as a whole.*: 'drums'", layout(GateResult([layer])))


@pytest.mark.parametrize(("module", "layout"), [(terminal, in_terminal), (markdown, in_markdown), (html, in_html)])
def test_a_new_section_or_note_needs_no_change_to_a_layout(monkeypatch, module, layout):
    added = [Section("Kept", ["kick is kept."]), Note("Look at hat.")]
    monkeypatch.setattr(module, "run_blocks", lambda gate: run_blocks(gate) + added)
    text = layout(gate_of([made_up("kick")]))
    assert [words in text for words in ("Kept", "kick is kept.", "Look at hat.")] == [True] * 3


@pytest.mark.parametrize("layout", [in_terminal, in_markdown])
def test_a_new_table_of_a_layer_needs_no_change_to_a_layout(monkeypatch, layout):
    items = [(("May",), "open"), (("June",), "folded")]
    periods = Listing(items, lambda rows: Table("Periods", ("month",), rows))

    def with_periods(layer, grouped):
        return layer_block(layer, grouped)._replace(other_listings=[periods])

    monkeypatch.setattr(blocks, "layer_block", with_periods)
    assert re.findall("May|June", layout(gate_of([failing("kick")]))) == ["May", "June"]


def test_a_class_needs_attention_if_it_fails_is_waived_or_has_moved():
    classes = [
        made_up("steady", change=Change("same")),
        made_up("better", change=Change("improved", drop=-0.1)),
        made_up("edited", change=Change("settings")),
        made_up("young", change=Change("new")),
        behind("lagging"),
        waived("excused"),
        failing("weak"),
    ]
    layer = layer_block(gate_of(classes).layers[0])
    assert first_cells(layer.classes, "open") == ["weak", "excused", "better"]
    assert first_cells(layer.classes, "folded") == ["lagging", "steady", "edited", "young"]
    assert layer.classes.folded_count == "3 classes passed, 1 behind"
    changes = layer.other_listings[0]
    assert (first_cells(changes, "open"), first_cells(changes, "folded")) == (["better", "edited"], ["steady"])


def test_only_a_failing_slice_of_a_class_that_is_not_behind_needs_attention():
    classes = [failing("kick", slices=sliced("pass", "fail", "inconclusive")), behind("hat", slices=sliced("fail"))]
    slices = layer_block(gate_of(classes).layers[0]).other_listings[-1]
    assert [row[:3] for row in slices.table("open").rows] == [("kick", "site=1", "FAIL")]
    assert slices.folded_count == "Slices: 1 passed, 1 too small to judge, 1 behind"


@pytest.mark.parametrize(("count", "visibility"), [(4, "open"), (5, "grouped")])
def test_more_than_four_failures_are_grouped(count, visibility):
    gate = gate_of([failing(f"c{index}") for index in range(count)])
    assert failures_of(gate).grouped == (visibility == "grouped")
    assert len(run_blocks(gate)[-1].failures(visibility)) == count


def test_regressions_come_first_with_the_largest_drop_and_then_the_commonest_reason():
    classes = [
        failing("rare", headline="has few rows"),
        *(failing(name) for name in ("a", "b", "c")),
        failing("slipped", "regression", "dropped", change=Change("dropped", drop=0.1)),
        failing("fell", "regression", "dropped", change=Change("dropped", drop=0.3)),
    ]
    reasons = failures_of(gate_of(classes)).reasons
    assert [reason.title for reason in reasons] == [
        "2 classes: each dropped.",
        "3 classes: each is too weak.",
        "1 class: has few rows.",
    ]
    assert reasons[0].names == ["drums / fell", "drums / slipped"]


@pytest.mark.parametrize(("passing", "failed", "in_view"), [(12, 0, 12), (13, 0, 5), (13, 2, 2), (0, 30, 25)], ids=str)
def test_of_many_slices_under_a_plot_only_the_first_stay_in_view(passing, failed, in_view):
    result = made_up("kick", slices=sliced(*["pass"] * passing, *["fail"] * failed))
    table, open_rows = blocks.detail_tables(result, gate_of([result]).layers[0])[-1]
    assert (len(table.rows), open_rows) == (passing + failed, in_view)
    assert [row[1] for row in table.rows[:failed]] == ["FAIL"] * failed

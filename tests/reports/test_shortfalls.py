"""A group of failures lists each class with the figure that failed and the limit that it missed."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from pytest_shipgate import evaluate
from pytest_shipgate.config.settings import CHECK_NAMES
from pytest_shipgate.reports.shortfalls import FIGURES, failure_table
from pytest_shipgate.results import Finding, GateResult, LayerResult
from tests.conftest import drums
from tests.reports.browsing import made_up
from tests.reports.test_blocks import in_html, in_markdown, in_terminal

NAMES = [f"c{index}" for index in range(5)]


def judged(skill=3, **keys):
    rows = drums([skill] * 5, size=1000, names=NAMES)
    return evaluate(rows["label"], rows[:, 3:].to_numpy(), classes=NAMES, **keys)._outcome


def first_row(layer):
    result = next(result for result in layer.classes if result.status == "fail")
    table = failure_table([(layer, result)])
    return dict(zip(table.headings, table.rows[0], strict=True)), layer.message(result)


def test_every_check_has_its_figures():
    assert set(FIGURES) == set(CHECK_NAMES)


@pytest.mark.parametrize(
    ("keys", "heading", "limit"),
    [
        ({"precision": 0.999}, "lower bound", {"target": "99.9%"}),
        ({"precision": 0.9, "min_recall": 0.99}, "recall", {"min_recall": "99%"}),
        ({"recall": 0.95, "min_precision": 0.99}, "precision", {"min_precision": "99%"}),
        ({"recall": 0.95, "max_fpr": 0.001}, "fpr", {"max_fpr": "0.1%"}),
        ({"precision": 0.9, "max_swing": 1e-6}, "swing", {"max_swing": "1e-06"}),
        ({"recall": 0.9, "max_fire_rate": 0.05}, "fire rate", {"max_fire_rate": "5%"}),
        ({"precision": 0.9, "threshold": 0.1}, "precision", {"target": "90%"}),
        ({"precision": 0.9, "shipped_threshold": 0.1}, "precision", {"target": "90%"}),
        (
            {"precision": 0.9, "review": {"recall": 0.95}, "max_review_rate": 0.001},
            "queue",
            {"max_review_rate": "0.1%"},
        ),
    ],
    ids=str,
)
def test_a_row_has_the_figure_of_its_message_beside_the_limit(keys, heading, limit):
    row, message = first_row(judged(**keys))
    assert limit.items() <= row.items()
    assert row[heading] != "-"
    assert row[heading] in message


def grouped_rows(run):
    return [line.split()[3:] for line in run.outlines if line.startswith("  drums / c")]


def test_drift_gives_the_first_and_the_latest_quarter(project):
    early, late = (drums([skill] * 5, size, names=NAMES) for skill, size in ((6, 3000), (0, 1000)))
    pl.concat([early, late]).drop("id", "fold").with_columns(day=np.arange(4000)).write_csv("drums.csv")
    project.configure("columns: {time: day}\nthreshold: 0.6")
    run = project.run()
    assert "first precision latest precision target" in run.text
    for row, entry in zip(grouped_rows(run), run.classes.values(), strict=True):
        assert row[:3] == [*(f"{entry['periods'][index]['precision']:.1%}" for index in (0, 3)), "90%"]


def test_a_drop_stands_beside_its_margin_and_a_slice_beside_its_target(project):
    project.configure("regression_margin: 0.02", top="baseline: base.json\n")
    project.scores([6] * 5, size=1000, names=NAMES)
    project.run("--shipgate-update")
    project.scores([2.5] * 5, size=1000, names=NAMES)
    run = project.run()
    assert "recall before now points regression_margin" in run.text
    drops = [entry["regression"] for entry in run.classes.values()]
    expected = [[f"{drop['before']:.1%}", f"{drop['now']:.1%}", f"{-100 * drop['drop']:.1f}", "2.0"] for drop in drops]
    assert sorted(row[:4] for row in grouped_rows(run)) == sorted(expected)

    project.configure("slices: [site]")
    deaf = drums([-9] * 5, size=200, names=NAMES).with_columns(site=pl.lit("deaf"))
    pl.concat([drums([7] * 5, 1000, names=NAMES).with_columns(site=pl.lit("a")), deaf]).drop("id").write_csv(
        "drums.csv"
    )
    assert [row[:2] for row in grouped_rows(project.run())] == [["site=deaf", "0.0%"]] * 5


@pytest.mark.parametrize("layout", [in_terminal, in_markdown, in_html])
def test_every_report_lists_each_class_and_offers_only_the_targets_that_it_shows(layout):
    layer = replace(judged(precision=0.9, min_recall=0.95), name="drums")
    text = layout(GateResult([layer]))
    assert 'take the target from "passes at"' in text
    too_little = [result for result in layer.classes if result.findings[0].check == "recall"]
    assert len(too_little) > 2
    for result in too_little:
        winner, count = next(iter(result.measured.misses.items()))
        row = text.partition(f"drums / {result.name}")[2].partition("drums /")[0]
        cells = [
            f"{result.held_out.recall:.1%}",
            "95%",
            f"{result.advice.advised.goal.level:g}",
            f"{count} to '{winner}'",
        ]
        assert [cell for cell in cells if cell not in row] == []
    assert "passes at" not in layout(GateResult([judged(precision=0.9, threshold=0.1)]))


@pytest.mark.parametrize("layout", [in_terminal, in_markdown, in_html])
def test_a_misreading_is_told_once_for_all_its_classes(layout):
    finding = Finding("reading", "is judged on rows that look misread", ("400 rows are copies.",), "Mend the reading")
    layer = LayerResult("drums", "", 1, classes=[made_up(name, findings=[finding]) for name in NAMES])
    text, found, _ = layout(GateResult([layer])).partition("Mend the reading, or waive")
    assert (bool(found), text.count("400 rows are copies."), text.count("90.0%")) == (True, 1, 5)

"""The cells of the tables, and the columns that are left out."""

from pytest_shipgate.config.settings import Target
from pytest_shipgate.reports.tables import class_table, fold_table
from tests.reports.browsing import failing, gate_of, made_up


def cells_of(*classes):
    table = class_table(list(classes), gate_of([]).layers[0])
    return [dict(zip(table.headings, row, strict=True)) for row in table.rows]


def test_a_class_has_its_held_out_rates():
    assert cells_of(made_up("kick", tp=30, fp=10, fn=20, fold_thresholds=[0.5, 0.25])) == [
        {
            "class": "kick",
            "verdict": "pass",
            "target": "90%",
            "positives": "50",
            "threshold": "0.5",
            "precision": "75.0%",
            "recall": "60.0%",
            "fold thresholds": "0.25 to 0.5",
        }
    ]


def test_without_a_threshold_the_rates_are_dashes_and_folds_without_one_are_counted():
    (cells,) = cells_of(failing("kick", threshold=None, fold_thresholds=[None, 0.5, None]))
    assert (cells["precision"], cells["recall"], cells["fold thresholds"]) == ("-", "-", "0.5 (1/3)")


def test_a_goal_other_than_precision_is_named_and_adds_its_column_for_every_class():
    rows = cells_of(made_up("kick"), made_up("hat")._replace(target=Target(fpr=0.01)))
    assert [(row["target"], "fpr" in row) for row in rows] == [("90%", True), ("fpr 1%", True)]


def test_the_median_fold_threshold_is_one_of_them():
    table = fold_table(made_up("kick", fold_thresholds=[0.8, None, 0.2, 0.4, 0.6], recall_swing=0.1))
    assert table.rows == [("4 of 5", "0.2", "0.4", "0.8", "10.0%")]

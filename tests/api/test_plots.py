"""`.curve()`, `.plot()` and the notebook table."""

import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve, roc_curve

from pytest_shipgate import calibrate, evaluate
from tests.conftest import ROOT, drums

NAMES = ("kick", "snare", "hat")


@pytest.fixture(scope="module")
def iris():
    return pl.read_csv(ROOT / "examples/scores/iris.csv")


def virginica(iris, **targets):
    return calibrate(iris["label"], iris["margin"], positive="virginica", folds=iris["fold"], **targets)


def evaluated(separation=(5, 5, 1), names=NAMES, **options):
    table = drums(separation, names=names)
    return evaluate(table["label"], table[:, 3:].to_numpy(), classes=names, precision=0.9, **options)


def trace(figure, name):
    return next(trace for trace in figure.data if trace.name == name)


def assert_equals_scikit_learn(curve, truth, score):
    for ours, theirs in zip(curve, precision_recall_curve(truth, score), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_the_curve_equals_scikit_learn_on_the_iris_example(iris):
    curve = virginica(iris, precision=0.6).curve()
    assert len(curve.thresholds) == 100
    assert_equals_scikit_learn(curve, iris["label"] == "virginica", iris["margin"])


SCORES = st.sampled_from([0.0, -0.0, 0.5, 1.0, 1 - 2**-53]) | st.floats(-1e30, 1e30)


@given(st.lists(st.tuples(st.booleans(), SCORES), min_size=1, max_size=80), SCORES)
def test_the_curve_equals_scikit_learn_on_any_scores(rows, score_of_a_positive):
    truth, score = zip(*rows, (True, score_of_a_positive), strict=True)
    result = calibrate(list(truth), list(score), precision=0.5, folds=np.arange(len(truth)) % 2)
    assert_equals_scikit_learn(result.curve(), truth, score)


def test_the_plot_draws_the_curve_and_its_marks(iris):
    result = virginica(iris, precision=0.55, shipped_threshold=0.5)
    figure, curve = result.plot(), result.curve()
    drawn = trace(figure, "curve")
    assert drawn.line.shape == "vh"  # precision holds over the recall that a step adds, as in average precision
    assert drawn.x == pytest.approx(curve.recall[-2::-1], abs=1e-4)
    assert drawn.y == pytest.approx(curve.precision[-2::-1], abs=1e-4)
    assert trace(figure, "recall").x == pytest.approx(curve.thresholds[::-1], abs=1e-5)
    point = trace(figure, "held out, as in the table")
    assert (*point.x, *point.y) == (result.held_out.recall, result.held_out.precision)
    assert trace(figure, "chance 50.0%").y == (0.5, 0.5)
    assert trace(figure, "target 55%").y == (0.55, 0.55)
    assert trace(figure, "shipped 0.5").x == (0.5, 0.5)
    assert set(trace(figure, "fold thresholds").x) == set(result.fold_thresholds)
    assert sum(trace(figure, "positives").y) == sum(trace(figure, "negatives").y) == 50


def test_a_class_that_cannot_reach_its_target_marks_its_closest_point(iris):
    figure = virginica(iris, precision=0.8).plot()
    assert trace(figure, "closest to the target").y == (27 / 35,)
    # Nothing fired held out, so that precision is undefined and has no place on the plot.
    assert not {"held out, as in the table", "fold thresholds"} & {trace.name for trace in figure.data}


def test_scores_saturated_near_one_stay_apart_and_the_operating_point_exact():
    rng = np.random.default_rng(0)
    truth = np.arange(5000) % 2
    result = calibrate(truth, 1 - 1e-9 * np.exp(-rng.normal(2 * truth)), precision=0.9)
    thresholds = trace(result.plot(), "precision").x
    assert 100 < len(thresholds) < 200
    assert (np.diff([1, *thresholds]) < 0).all()
    assert result.threshold in thresholds


@pytest.mark.parametrize("goal", [{"recall": 0.6}, {"fpr": 0.4}], ids=str)
def test_other_goals_get_the_roc_view_and_no_word_of_precision(iris, goal):
    figure = virginica(iris, **goal).plot()
    fpr, recall, _ = roc_curve(iris["label"] == "virginica", iris["margin"], drop_intermediate=False)
    assert trace(figure, "curve").x == pytest.approx(np.maximum(fpr[1:], 1e-4))  # where the log scale has 0
    assert (figure.layout.xaxis.type, "0.1%" in figure.layout.xaxis.ticktext) == ("log", True)
    assert trace(figure, "curve").y == pytest.approx(recall[1:])
    assert "precision" not in figure.to_json().lower()


def test_a_small_false_positive_rate_gets_a_log_scale_with_a_place_for_none():
    truth = np.arange(20_000) % 10 == 0
    figure = calibrate(truth, np.random.default_rng(0).normal(4 * truth), fpr=0.001).plot()
    axis = figure.layout.xaxis
    assert axis.type == "log"
    assert axis.ticktext[axis.tickvals.index(trace(figure, "curve").x[0])] == "0"
    assert trace(figure, "target 0.1%").x == (0.001, 0.001)


def test_a_target_of_nearly_all_recall_gets_the_top_of_its_axis():
    truth = np.arange(40_000) % 2 == 0
    figure = calibrate(truth, np.random.default_rng(0).normal(5 * truth), recall=0.999).plot()
    assert figure.layout.yaxis.range == pytest.approx((0.99, 1), abs=0.001)
    assert trace(figure, "target 99.9%").y == (0.999, 0.999)


def test_under_argmax_the_curve_is_of_the_rows_that_the_class_wins():
    table = drums((2, 2, 2), size=150)
    scores, truth = table[:, 3:].to_numpy(), (table["label"] == "kick").to_numpy()
    result = evaluate(table["label"], scores, classes=NAMES, precision=0.6, decide="argmax")
    wins = scores.argmax(axis=1) == 0
    right = truth[wins][np.argsort(-scores[wins, 0])].cumsum()
    curve, point = (trace(result.plot("kick"), name) for name in ("curve", "held out, as in the table"))
    assert curve.x == pytest.approx(right / truth.sum(), abs=1e-4)
    assert curve.y == pytest.approx(right / np.arange(1, len(right) + 1), abs=1e-4)
    row = result.to_frame().filter(pl.col("name") == "kick")
    assert (*point.x, *point.y) == (row["recall"].item(), row["precision"].item())


def test_a_hover_gives_a_threshold_that_is_safe_to_copy():
    score = np.array([0, 1, 2, 2, 3, 0] * 50) / 3
    curve = trace(calibrate(score > 0.5, score, precision=0.9).plot(), "curve")
    assert [row[0] for row in curve.customdata] == [1, 0.6, 0.3, 0]


def test_hard_labels_are_drawn_beside_their_goals():
    result = evaluate(["a", "b"] * 100, predictions=["a", "b"] * 90 + ["b", "b"] * 10, recall=0.8)
    assert trace(result.plot("a"), "measured").x == (0.9,)
    assert trace(result.plot("a"), "target").x == (0.8,)
    assert [(point.name, point.y) for point in result.plot().data] == [("a", (0.9,)), ("b", (1,))]


def test_the_overview_of_a_recall_goal_is_a_roc_view():
    table = drums()
    figure = evaluate(table["label"], table[:, 3:].to_numpy(), classes=NAMES, recall=0.9).plot()
    assert figure.layout.xaxis.title.text.startswith("false-positive rate")
    assert len([trace for trace in figure.data if trace.showlegend]) == 3


def test_one_error_in_many_rows_is_not_drawn_as_perfect():
    result = calibrate([1] * 50_000 + [0, 0], [0.9] * 50_001 + [0.1], precision=0.9)
    assert trace(result.plot(), "curve").y == (0.9999, 0.9999)


def test_a_single_score_is_drawn_as_a_point():
    assert trace(calibrate([0, 1] * 20, [0.5] * 40, precision=0.9).plot(), "precision").mode == "markers"


def test_without_positives_only_the_scores_are_drawn():
    figure = evaluate(["a"] * 40, np.full((40, 2), 0.5), classes=["a", "b"], precision=0.9).plot("b")
    assert [trace.name for trace in figure.data] == ["positives", "negatives"]


def test_without_scores_the_plot_says_so():
    scores = np.array([[0.5, -np.inf]] * 40)
    figure = evaluate(["a", "b"] * 20, scores, classes=["a", "b"], precision=0.9).plot("b")
    assert (figure.data, figure.layout.title.text) == ((), "b: no scores to plot")


def test_the_overview_has_a_curve_per_class_and_a_point_for_those_with_a_threshold():
    figure = evaluated().plot()
    curves = [trace for trace in figure.data if trace.showlegend]
    assert sorted(curve.name for curve in curves) == sorted(NAMES)
    assert len({curve.line.color for curve in curves}) == 3
    assert {trace.name for trace in figure.data if trace.mode == "markers"} == {"kick", "snare"}


@pytest.mark.parametrize("name", [None, "kick"])
def test_plotting_without_the_extra_names_the_command_to_run(monkeypatch, name):
    monkeypatch.setitem(sys.modules, "plotly.graph_objects", None)
    with pytest.raises(ImportError, match=r'pip install "pytest-shipgate\[html\]"'):
        evaluated().plot(name)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.texts.append(data)


def test_a_notebook_shows_failures_first_with_their_messages():
    result = evaluated()
    texts = Parsed(result._repr_html_()).texts
    first = texts.index("hat")
    assert texts[first : first + 8] == ["hat", "FAIL", "90%", "300", "-", "-", "-", "-"]
    assert first < texts.index("kick")
    assert result["hat"].message in texts


def test_a_notebook_keeps_names_as_text():
    name = "<img src=x>&amp;"
    shown = Parsed(evaluated(names=("kick", "snare", name), slices={"<i>": ["<b>"] * 900})._repr_html_())
    assert not {"img", "i", "b"} & set(shown.tags)
    assert {name, "<i>=<b>"} <= set(shown.texts)


def test_a_notebook_folds_long_tables_and_many_messages():
    names = [f"c{index}" for index in range(45)]
    shown = Parsed(evaluated([0] * 45, names)._repr_html_())
    assert {"5 more rows", "35 more failures", *names} <= set(shown.texts)
    assert shown.tags.count("pre") == 45


def test_a_notebook_needs_no_extra(pytester):
    script = """
import sys
sys.modules.update(plotly=None, jinja2=None, markupsafe=None)
from pytest_shipgate import calibrate
print(calibrate([0, 1] * 50, [0.1, 0.9] * 50, precision=0.8)._repr_html_())
"""
    assert "<table>" in pytester.runpython_c(script).stdout.str()

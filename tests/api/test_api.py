import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import pytest_shipgate
from pytest_shipgate import ShipgateError, calibrate, evaluate
from tests.conftest import drums

pytestmark = pytest.mark.usefixtures("without_fragility")

NAMES = ["kick", "snare", "hat"]
FRAME = drums((3, 1, 5))
LABEL, SCORE, FOLD = FRAME["label"].to_list(), FRAME[:, 3:].to_numpy(order="c"), FRAME["fold"].to_numpy()
CODES = np.arange(len(LABEL)) % 3
HOT = np.eye(3, dtype=bool)[CODES]


def summary(evaluation):
    return {name: (one.threshold, one.fold_thresholds, one.held_out, one.failed) for name, one in evaluation.items()}


def test_the_public_names():
    assert pytest_shipgate.__all__ == ["ShipgateError", "calibrate", "evaluate"]
    assert not hasattr(pytest_shipgate, "run_gate")


@pytest.mark.parametrize(
    ("y_true", "y_scores", "classes"),
    [
        (LABEL, SCORE.tolist(), NAMES),
        (np.array(LABEL), np.asfortranarray(SCORE), np.array(NAMES)),
        (np.array(LABEL, object), SCORE, tuple(NAMES)),
        (CODES, SCORE, NAMES),
        (CODES[:, None].astype(float), SCORE, NAMES),
        (HOT, SCORE, NAMES),
        (HOT.astype(int).tolist(), SCORE, NAMES),
        (sparse.csr_matrix(HOT), SCORE, NAMES),
        ([{name} for name in LABEL], SCORE, NAMES),
        (LABEL, [dict(zip(NAMES, row, strict=True)) for row in SCORE], None),
        (LABEL, dict(zip(NAMES, SCORE.T, strict=True)), None),
        (pd.Series(LABEL), pd.DataFrame(SCORE, columns=NAMES), None),
        (pd.Series(LABEL, dtype="category"), pd.DataFrame(SCORE, columns=NAMES)[NAMES[::-1]], NAMES),
        (pd.DataFrame(HOT, columns=NAMES)[NAMES[::-1]], pd.DataFrame(SCORE, dtype="Float64"), NAMES),
        (HOT, pl.DataFrame(SCORE, NAMES), None),
        (FRAME["label"].cast(pl.Categorical), FRAME.select("p_hat", "p_kick", "p_snare"), NAMES),
    ],
)
def test_every_kind_of_input_gives_the_same_result(y_true, y_scores, classes):
    expected = {
        name: calibrate(HOT[:, index], SCORE[:, index], precision=0.9, folds=FOLD) for index, name in enumerate(NAMES)
    }
    assert summary(evaluate(y_true, y_scores, classes=classes, precision=0.9, folds=FOLD.tolist())) == summary(expected)


def test_numbers_in_classes_are_labels_and_names_are_text():
    many = evaluate(np.array([7, 0, 3])[CODES], SCORE, classes=np.array([7, 0, 3]), precision=0.9)
    assert (list(many), many["3"].passed, many[0].passed, many.passed, bool(many)) == (
        ["7", "0", "3"],
        True,
        False,
        False,
        False,
    )
    assert (
        evaluate(np.array([2, 0, 1])[CODES], SCORE, classes=[2, 0, 1], precision=0.9)["1"].threshold
        == many["3"].threshold
    )
    with pytest.raises(KeyError, match="no class '4'"):
        many[4]


def test_one_score_with_two_classes_scores_the_second_as_in_scikit_learn():
    labels = np.where(HOT[:, 2], "hat", "else")
    assert evaluate(labels, SCORE[:, 2], classes=["else", "hat"], precision=0.9)["hat"].passed
    assert calibrate(LABEL, SCORE[:, 2], positive="hat", precision=0.9).passed


def test_inputs_are_not_modified():
    arrays = [CODES.copy(), SCORE.copy(), FOLD.copy()]
    for array in arrays:
        array.flags.writeable = False
    evaluate(arrays[0], arrays[1], folds=arrays[2], precision=0.9)["1"].curve()
    assert all(map(np.array_equal, arrays, (CODES, SCORE, FOLD)))


def test_a_curve_is_refused_once_its_scores_have_changed():
    score = SCORE[:, 0].copy()
    result = calibrate(HOT[:, 0], score, precision=0.9)
    score *= 0.5
    with pytest.raises(ShipgateError, match="were changed"):
        result.curve()


def test_a_result_can_be_compared_and_sent_between_processes():
    many = evaluate(CODES * 1.0, SCORE, classes=[0.0, 1.0, 2.0], precision=0.9)
    sent = pickle.loads(pickle.dumps(many))
    assert sent == many
    assert sent[2.0] == many["2"] != many["1"]
    with pytest.raises(ShipgateError, match="has no scores"):
        sent.curve("2")


def test_a_result_prints_as_the_table():
    text = repr(evaluate(LABEL, SCORE, classes=NAMES, precision=0.9))
    assert text.index("snare  FAIL") < text.index("kick   pass") < text.index("snare cannot hold 90% precision")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: calibrate([0, 1], [0.1], precision=0.9), "lengths are unequal"),
        (lambda: calibrate([], [], precision=0.9), "empty"),
        (lambda: calibrate(None, [0.1], precision=0.9), "not NoneType"),
        (lambda: calibrate(HOT[:, 0], SCORE, precision=0.9), r"y_score\[:, 1\]"),
        (lambda: calibrate(LABEL, SCORE[:, 0], precision=0.9), "set `positive`"),
        (lambda: calibrate(SCORE[:, 0], HOT[:, 0], precision=0.9), "is not one of 0/1"),
        (lambda: calibrate([0, 1], [0.1, np.nan], precision=0.9, folds=[1, 2]), "index 1: .* NaN"),
        (lambda: calibrate([0, 1], [0.1, None], precision=0.9, folds=[1, 2]), "index 1: .* blank"),
        (lambda: calibrate([0, 1], np.ma.array([0.1, 0.2], mask=[0, 1]), precision=0.9, folds=[1, 2]), "index 1"),
        (lambda: calibrate([0, np.nan], [0.1, 0.2], precision=0.9), "index 1: the label is blank"),
        (lambda: evaluate(["a", np.nan], [[1, 0], [0, 1]], classes=["a", "b"], precision=0.9), "label is blank"),
        (lambda: calibrate([0, 1], [0.1, 0.2], precision=95), "write 0.95"),
        (lambda: calibrate([0, 1], [0.1, 0.2], precision=0.9, min_recal=0.1), "Did you mean 'min_recall'"),
        (lambda: calibrate([0, 1], [0.1, 0.2], precision=0.9, folds=1), "from 2 to"),
        (lambda: calibrate([0, 1], [0.1, 0.2], precision=0.9, ids=[7, "7"]), "is repeated"),
        (lambda: calibrate([0, 1], [0.1, 0.2], precision=0.9, folds=[1, 2], groups=[1, 1]), "straddles"),
        (lambda: calibrate(pd.Series([0, 1]), pd.Series([0.1, 0.2], [1, 0]), precision=0.9), "another order"),
        (lambda: evaluate(LABEL, SCORE, precision=0.9), "`classes`"),
        (lambda: evaluate(LABEL, SCORE, classes=NAMES[:2], precision=0.9), "3 score columns, with 2 class names"),
        (lambda: evaluate(LABEL, SCORE, classes=["a", "a", "b"], precision=0.9), "once"),
        (lambda: evaluate(LABEL, SCORE.T, classes=NAMES, precision=0.9), "lengths are unequal"),
        (lambda: evaluate([0, 1], [[1, 0], [1]], precision=0.9), "index 1: this row has 1 score"),
        (lambda: evaluate(LABEL, pl.DataFrame(SCORE, list("abc")), classes=NAMES, precision=0.9), "not named after"),
    ],
)
def test_bad_input_raises_a_clear_error(call, said):
    with pytest.raises(ShipgateError, match=said):
        call()


def test_a_float32_threshold_fires_on_the_scores_that_equal_it():
    truth, score = np.repeat([1, 0, 0], 200), np.repeat(np.float32([0.9, 0.7, 0.1]), 200)
    assert calibrate(truth, score, precision=0.9, threshold=score[200]).held_out.fp == 200


def test_a_slice_or_a_named_column_in_another_order_is_refused():
    frame = pd.DataFrame({"label": ["a", "b"] * 50, "a": np.linspace(0, 1, 100), "lang": ["en"] * 50 + ["de"] * 50})
    with pytest.raises(ShipgateError, match="another order"):
        calibrate(frame["label"] == "a", frame["a"], precision=0.9, slices={"lang": frame["lang"][::-1]})
    with pytest.raises(ShipgateError, match="another order"):
        evaluate(frame["label"], {"a": frame["a"], "b": frame["a"][::-1]}, precision=0.9)

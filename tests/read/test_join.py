"""Ids, and the join of scores with a truth file."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from pytest_shipgate.read.join import number_keys
from tests.read.reading import positives_of, read, refusal, scores_of

DETECTIONS = "id,guess,score\nc,owl,0.9\nb,owl,0.4\n"


CLIPS = "id,label,fold,site\na,owl,1,x\nb,quiet,1,y\nc,owl,2,z\n"


LONG = "columns: {class: guess}"


RUN = "query,doc,score\n1,a,0.9\n2,a,0.8\n1,b,0.7\n2,b,0.6\n"


JUDGED = "query,doc,label,fold\n1,a,1,1\n1,b,0,1\n2,a,0,2\n2,b,1,2\n"


def ids(data):
    return data.samples.ids.texts(np.arange(len(data.samples.population.fold)))


def test_a_sample_without_a_detection_is_an_unscored_positive():
    data = read(DETECTIONS, f"{LONG}, blank_scores: unscored, slices: site", CLIPS)
    assert ids(data) == ["c", "b", "a"]
    assert scores_of(data) == {"owl": [0.9, 0.4, None]}
    assert positives_of(data)["owl"] == [0, 2]
    assert data.samples.slices["site"].codes.tolist() == [2, 1, 0]
    assert data.left_out == {"samples without scores, taken as unscored": 1}


def test_the_refusal_advises_the_key_and_never_removing_rows():
    said = refusal(DETECTIONS, LONG, CLIPS)
    assert "t.csv:2: this row's id is missing from s.csv" in said
    assert "`blank_scores: unscored`" in said
    assert "remove" not in said.lower()


def test_a_wide_file_may_lack_samples_too():
    data = read("id,owl,quiet\nc,0.9,0.1\nb,0.4,0.6\n", "blank_scores: unscored", CLIPS)
    assert scores_of(data) == {"owl": [0.9, 0.4, None], "quiet": [0.1, 0.6, None]}


def test_what_only_the_scores_say_of_a_sample_is_not_made_up():
    keys = "columns: {class: guess, group: night}, blank_scores: unscored"
    said = refusal("id,guess,score,night\nc,owl,0.9,1\nb,owl,0.4,2\n", keys, CLIPS)
    assert "t.csv:2: this sample has no row in s.csv, so its 'night' is unknown" in said


def test_files_that_share_no_id_are_refused_whatever_is_allowed():
    keys = f"{LONG}, blank_scores: unscored, blank_labels: skip"
    assert "No id is in both files" in refusal("id,guess,score\nC,owl,0.9\n", keys, CLIPS)


def test_scores_without_a_truth_row_are_left_out_only_on_request():
    extra, keys = RUN + "3,a,0.5\n", "columns: {id: [query, doc]}"
    assert "s.csv:6: this row's id is missing from t.csv" in refusal(extra, keys, JUDGED)
    assert read(extra, f"{keys}, blank_labels: skip", JUDGED).left_out == {"rows that the truth file lacks": 1}


def test_an_id_may_be_several_columns():
    data = read(RUN, "columns: {id: [query, doc]}", JUDGED)
    assert ids(data) == ["1|a", "2|a", "1|b", "2|b"]
    assert positives_of(data) == {"positive": [0, 3]}


def test_files_in_another_order_of_such_an_id_are_not_paired_by_position():
    assert "columns: {id: ['query', 'doc']}" in refusal(RUN, "", JUDGED)


def test_different_parts_never_make_the_same_id():
    texts = ["".join(letters) for size in (1, 2, 3) for letters in product("a|\\", repeat=size)]
    parts = list(product(texts, repeat=2))
    frame = pl.DataFrame(parts, ["x", "y"], orient="row").with_columns(
        label=1, score=0.5, fold=pl.int_range(len(parts)) % 2
    )
    assert len(set(ids(read(frame, "columns: {id: [x, y]}", suffix="parquet")))) == len(parts)


@pytest.mark.parametrize("kind", [int, str])
@given(st.lists(st.integers(-1, 5), min_size=1, max_size=30))
def test_keys_are_numbered_in_order_of_appearance(kind, keys):
    distinct = list(dict.fromkeys(keys))
    codes, first = number_keys(pl.Series(keys).cast(kind))
    assert codes.tolist() == [distinct.index(key) for key in keys]
    assert first.tolist() == [keys.index(key) for key in distinct]


def test_two_layers_are_joined_by_id_whatever_its_type():
    one = read_arrays(Arrays([1, 0, 1], [0.1, 0.2, 0.3], folds=[1, 2, 1], ids=[7, 8, 9]), Source())
    other = read("id,label,score,fold\n9,1,0.5,1\n7,0,0.5,2\n")
    assert one.samples.ids.positions_in(other.samples.ids).tolist() == [1, -1, 0]


def test_any_column_of_either_file_can_be_shown():
    data = read(DETECTIONS, f"{LONG}, blank_scores: unscored", CLIPS)
    assert data.show("site", np.array([2, 0])) == ["x", "z"]
    assert data.show("guess", np.array([2, 0])) == ["", "owl"]
    with pytest.raises(ValueError, match=r"no column 'sit'.*Did you mean 'site'"):
        data.show("sit", np.array([0]))


def test_samples_without_ids_are_named_by_an_index_that_works_in_numpy():
    data = read_arrays(Arrays([None, 0, 1], [0.1, 0.2, 0.3], folds=[1, 2, 1]), Source(blank_labels="skip"))
    assert data.samples.ids is None
    assert data.samples.names(np.array([1])) == ["index 2"]


@pytest.mark.parametrize(("missed", "judged_only"), [("", True), ("owl,,0,2\n", True), ("owl,,1,2\n", False)])
def test_recall_is_among_judged_detections_until_the_misses_are_listed(missed, judged_only):
    text = f"guess,score,ok,fold\nowl,0.9,1,1\nowl,0.4,0,2\n{missed}"
    assert read(text, "columns: {class: guess, correct: ok}, blank_scores: unscored").judged_only == judged_only


def test_an_index_that_one_file_reset_does_not_stop_a_join_by_position():
    data = read("row,score\n0,0.9\n1,0.1\n", "", "row,label,fold\n1,1,1\n7,0,2\n")
    assert positives_of(data) == {"positive": [0]}


def test_files_that_share_only_some_ids_are_not_paired_by_position():
    assert "columns: {id: ['query', 'doc']}" in refusal(RUN.replace("2,b", "2,c"), "", JUDGED)

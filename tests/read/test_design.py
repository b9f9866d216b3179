"""Weights and groups on their way to the statistics."""

import pytest

from pytest_shipgate.config.source import Source
from pytest_shipgate.read.arrays import Arrays, read_arrays
from tests.read.reading import read, refusal


def weighted(cell):
    return f"label,score,fold,w,who\n1,0.9,1,2.5,a\n0,0.8,1,{cell},a\n0,0.3,2,10,b\n"


def test_weights_and_groups_reach_the_population():
    population = read(weighted(1), "columns: {weight: w, group: who}, sampled_by: score").samples.population
    assert population.weights.tolist() == [2.5, 1, 10]
    assert population.groups.tolist() == [0, 0, 1]
    assert population.sampled_by == "score"


def test_arrays_give_the_same_population():
    arrays = Arrays([1, 0, 0], [0.9, 0.8, 0.3], folds=[1, 1, 2], groups=[7, 7, 3], weights=[2.5, 1, 10])
    population = read_arrays(arrays, Source()).samples.population
    assert population.weights.tolist() == [2.5, 1, 10]
    assert population.groups.tolist() == [0, 0, 1]


@pytest.mark.parametrize("keys", ["columns: {group: who}, independent_rows: true", "columns: {group: w}"])
def test_rows_that_are_independent_have_no_groups(keys):
    assert read(weighted(1), keys).samples.population.groups is None


def test_counted_rows_say_that_their_groups_widen_no_bound():
    data = read(weighted(1).replace("2.5", "2"), "columns: {group: who, count: w}")
    assert data.samples.population.groups is None
    assert "groups only keep folds apart" in data.notes[0]


def test_a_weight_of_zero_is_left_out_and_counted():
    data = read(weighted(0), "columns: {weight: w}")
    assert data.samples.population.weights.tolist() == [2.5, 10]
    assert data.left_out == {"rows with a weight of 0": 1}


@pytest.mark.parametrize(
    ("cell", "shown"), [("-1", "-1"), ("nan", "NaN"), ("inf", "inf"), ("", "blank"), ("1e200", "1e+200")]
)
def test_a_bad_weight_is_refused_with_its_row(cell, shown):
    assert f"s.csv:3: the weight in 'w' is {shown}. Write" in refusal(weighted(cell), "columns: {weight: w}")


def test_a_row_that_nobody_labelled_needs_no_weight():
    data = read("label,score,fold,w\n1,0.9,1,2\n,0.8,1,\n0,0.3,2,10\n", "columns: {weight: w}, blank_labels: skip")
    assert data.samples.population.weights.tolist() == [2, 10]


@pytest.mark.parametrize(
    ("keys", "said"),
    [("columns: {weight: w, count: w}", "`count` and `weight` cannot"), ("sampled_by: score", "need weights")],
)
def test_a_design_that_cannot_be_honoured_is_refused(keys, said):
    assert said in refusal(weighted(1), keys)


@pytest.mark.parametrize(("column", "notes"), [("sample_weight", 1), ("SampleWeight", 1), ("wt", 1), ("width", 0)])
def test_an_unused_column_named_like_a_weight_gets_a_note(column, notes):
    data = read(weighted(1).replace(",w,", f",{column},"))
    assert sum("columns: {weight:" in note for note in data.notes) == notes

"""Lists of labels as programs print them into a cell."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_shipgate.read.samples.label_cells import printed_lists

NAMES = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=6)


@pytest.mark.parametrize("printed", [repr, json.dumps, lambda names: str(np.array(names))])
@given(st.lists(st.lists(NAMES, max_size=4), min_size=1, max_size=4))
def test_a_printed_list_gives_back_its_names(printed, lists):
    assert printed_lists([printed(names) for names in lists]) == lists


@given(st.lists(st.integers(-99, 99), max_size=40))
def test_numbers_are_read_however_numpy_pads_and_wraps_them(numbers):
    assert printed_lists([str(np.array(numbers, float))]) == [list(map(str, numbers))]


@pytest.mark.parametrize(
    "cell",
    ["[PAD]", "[1, 2", "['a''b']", "[1 ... 9]", "[" + "1 " * 50_000 + "x]", "[" + " " * 99_000],
    ids=lambda cell: cell[:9],
)
def test_anything_else_is_one_name(cell):
    assert printed_lists([cell]) is None


def test_a_name_in_python_s_double_quotes_loses_its_escapes():
    assert printed_lists([str(["'\x1f"])]) == [["'\x1f"]]

"""Notes on a reading that may surprise."""

import pytest

from tests.read.reading import read


def test_a_higher_grade_that_counts_as_negative_is_pointed_out():
    data = read("label,score,fold\n0,0.1,1\n1,0.5,2\n2,0.9,2\n", "positive: 1")
    assert data.notes == ["Every label but '1' counts as negative, '2' too."]


@pytest.mark.parametrize(("stored", "noted"), [("1.1", True), ("1.10", False)])
def test_where_says_when_it_takes_a_version_for_a_number(stored, noted):
    data = read(f"label,score,fold,v\n0,0.1,1,{stored}\n1,0.9,2,{stored}\n1,0.9,2,1.9\n", "where: {v: 1.10}")
    assert ("`where` asks for '1.10', and took the rows whose 'v' is '1.1'." in data.notes) == noted

"""Headers and separators that the user states, and files that seem to need them."""

import pytest

from tests.read.reading import error_of, load, positives_of, said, scores_of

SCORES = {"positive": [0.9, 0.1, 0.8]}


ROWS = "a,1,0.9,1\nb,0,0.1,2\nc,1,0.8,2\n"


HEADER = "header: [id, label, score, fold]"


SCORED = "score,fold\n0.9,1\n0.1,2\n0.8,2\n"


@pytest.mark.parametrize("separator", [",", "\t", ";", " ", "   ", " \t"], ids=repr)
@pytest.mark.parametrize("above", ["", "# run 7\n", "id,label,score,fold\n"], ids=["bare", "comment", "written"])
def test_a_stated_header_loses_no_row(separator, above):
    assert scores_of(load(f"scores: s.txt, {HEADER}", {"s.txt": (above + ROWS).replace(",", separator)})) == SCORES


def test_a_stated_header_names_the_columns_of_bare_numbers():
    data = load("scores: s.txt, header: [label, score, fold]", {"s.txt": "1 0.9 1\n-1 0.1 2\n1 0.8 2\n"})
    assert scores_of(data) == SCORES


def test_a_fault_under_a_stated_header_has_its_line():
    assert "s.txt:1: 'high'" in said(f"scores: s.txt, {HEADER}", {"s.txt": ROWS.replace("0.9", "high")})


def test_a_stated_header_must_name_every_column():
    assert "the rows have 4 fields, and `header` names 2" in said("scores: s.txt, header: [a, b]", {"s.txt": ROWS})


def test_a_stated_header_is_for_text():
    assert "`header` is for a text file" in said(f"scores: s.json, {HEADER}", {"s.json": "[[1, 2]]"})


def test_the_truth_has_its_own_header():
    files = {"s.txt": "a 0.9 1\nb 0.1 2\n", "t.txt": "b,1\na,0\n"}
    data = load("scores: s.txt, truth: t.txt, header: [id, score, fold], truth_header: [id, label]", files)
    assert positives_of(data) == {"positive": [1]}


@pytest.mark.parametrize(("key", "separator"), [("':'", ":"), ("'§'", "§"), ("space", " \t "), ("tab", "\t")])
def test_a_stated_separator(key, separator):
    text = ("id,label,score,fold\n" + ROWS).replace(",", separator)
    assert scores_of(load(f"scores: s.txt, separator: {key}", {"s.txt": text})) == SCORES


def test_a_stated_separator_leaves_a_plain_truth_file_alone():
    files = {"s.txt": SCORED.replace(",", " "), "t.csv": "label,free text\n1,a b\n0,c d\n1,e f\n"}
    assert positives_of(load("scores: s.txt, truth: t.csv, separator: space", files)) == {"positive": [0, 2]}


@pytest.mark.parametrize("keys", ["separator: comma", "separator: '\"'", "header: true", "header: [a, a]"])
def test_a_bad_key_is_refused(keys):
    assert f"`{keys.partition(':')[0]}`" in said(f"scores: s.txt, {keys}")


@pytest.mark.parametrize(
    "text",
    [ROWS, "a.wav,0.0094\nb.wav,0.5\n", "7 Q0 d1 1 0.99 sys\n7 Q0 d2 2 0.98 sys\n", "0,0,0.5,x\n0,1,0.25,y\n"],
    ids=["csv", "two columns", "spaces", "repeated cells"],
)
def test_a_file_without_a_header_is_told_so(text):
    error = error_of("scores: s.txt", {"s.txt": text})
    assert str(error).startswith("s.txt:1: this file seems to have no header")
    assert "`header: [NAME, ...]`" in str(error)


def test_two_files_without_a_header_are_told_at_once():
    files = {"s.csv": "a,0.5\nb,0.25\nc,0.75\n", "t.csv": "a,0\nb,0\nc,1\n"}
    message = str(error_of("scores: s.csv, truth: t.csv", files))
    assert "`header: [" in message
    assert "`truth_header: [" in message


def test_unknown_names_parted_by_spaces_point_to_the_separator():
    error = error_of("scores: s.txt", {"s.txt": "gold conf\ncat 0.5\ndog 0.25\n"})
    assert "`separator: space`" in str(error)


@pytest.mark.parametrize("text", ["gold,conf\n1,0.5\n0,0.25\n", "gold,0,1\n1,0.5,0.5\n0,0.75,0.25\n"])
def test_a_real_header_is_not_doubted(text):
    assert "no header" not in said("scores: s.csv", {"s.csv": text})


def test_a_cell_may_equal_its_heading():
    files = {"s.csv": "id,score,fold\na,0.9,1\nb,0.1,2\n", "t.csv": "id,target\na,target\nb,nontarget\n"}
    assert positives_of(load("scores: s.csv, truth: t.csv, positive: target", files)) == {"target": [0]}


@pytest.mark.parametrize("head", ["\ufeffid,label,score", '\ufeff"id","label","score"', ",label,score"])
def test_a_pasted_header_is_still_refused(head):
    assert "s.csv:3: the header is repeated" in said("scores: s.csv", {"s.csv": f"{head}\na,1,0.5\n" * 2})

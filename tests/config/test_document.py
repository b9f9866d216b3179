import pytest

from pytest_shipgate.config.document import read_document
from pytest_shipgate.errors import ConfigError

BASE = "layers:\n  drums:\n    scores: drums.csv\n    precision: 0.9\n"


def refusal(text):
    with pytest.raises(ConfigError) as error:
        read_document(text.encode(), "shipgate.yaml")
    return str(error.value)


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        (BASE.replace("    precision", "\tprecision"), 4, r"found character '\t'"),
        (BASE.replace("scores: ", "scores:\xa0"), 4, "plain spaces"),
        (BASE.replace("drums.csv", "*.csv"), 3, "put quotes around"),
        (BASE.replace("drums.csv", r'"scores\drums.csv"'), 3, "unknown escape character 'd'"),
        (BASE + "    ignore: [a, b\n", 6, "flow sequence on line 5"),
        (BASE + "---\n" + BASE, 5, "found another document"),
    ],
)
def test_a_syntax_error_has_the_parsers_own_line_and_words(text, line, said):
    assert refusal(text).startswith(f"shipgate.yaml:{line}: not valid YAML")
    assert said in refusal(text)


@pytest.mark.parametrize("escape", [r"\U99999999", r"\U00110000", r"\ud800"])
@pytest.mark.parametrize("place", ["drums.csv", "scores"])
def test_an_escape_that_is_no_character_is_refused(escape, place):
    assert refusal(BASE.replace(place, f'"{escape}"')).startswith("shipgate.yaml:3: ")


def test_a_character_that_json_wrote_as_two_escapes_is_one():
    assert list(read_document(rb'{"\ud83e\udd41": 1}', "shipgate.yaml").mapping()) == ["\N{DRUM WITH DRUMSTICKS}"]


@pytest.mark.parametrize(("value", "null"), [("", True), ("~", True), ("Null", True), ('"null"', False), ("x", False)])
def test_a_null_is_told_from_the_word(value, null):
    assert read_document(f"reason: {value}".encode(), "shipgate.yaml").mapping()["reason"].null is null

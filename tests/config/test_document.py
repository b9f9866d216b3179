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

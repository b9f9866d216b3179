"""The layouts and producers of the manual are read as it says."""

from pathlib import Path

import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.read.layer import read_layer
from tests.pages import blocks
from tests.read.reading import positives_of

PAGE = "docs/score-files.md"
PETS = {"cat": [0, 2], "dog": [1]}
POSITIVES = [
    {"spam": [0]},
    PETS,
    {"cat": [0], "dog": [1], "fox": []},
    {"cat": [0], "dog": [1], "fox": [2]},
    PETS,
    PETS,
    {"owl": [0, 1], "frog": [1]},
    {"safe": [0], "unsafe": [1, 2]},
    {"frog": [2, 4], "owl": [0, 3]},
    {"positive": [0, 3]},
]


@pytest.mark.usefixtures("here")
def test_each_layout_reads_its_sample_rows():
    found = []
    for _, title, text in blocks(PAGE):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        else:
            (layer,) = parse_config(text.encode(), Path("c.yaml").absolute(), PAGE).layers.values()
            found.append(positives_of(read_layer(layer.source)))
    assert found == POSITIVES

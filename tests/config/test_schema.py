"""The printed schema, as a real validator applies it."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from pytest_shipgate.cli import main
from pytest_shipgate.config.parse import LAYER_KEYS, parse_config
from pytest_shipgate.config.schema import config_schema
from pytest_shipgate.errors import ConfigError
from tests.conftest import ROOT
from tests.pages import blocks

VALIDATOR = jsonschema.Draft7Validator(config_schema())


def errors_in(text):
    document = json.loads(json.dumps(yaml.safe_load(text), default=str))  # an editor takes dates and keys as text
    return [error.message for error in VALIDATOR.iter_errors(document)]


def test_the_command_prints_a_valid_schema_that_describes_every_key(capsys):
    assert main(["schema"]) == 0
    schema = json.loads(capsys.readouterr().out)
    jsonschema.Draft7Validator.check_schema(schema)
    layer = schema["properties"]["layers"]["additionalProperties"]["properties"]
    assert set(layer) == set(LAYER_KEYS)
    assert [name for name, key in layer.items() if not key["description"].endswith(".")] == []


def test_every_config_of_the_project_passes():
    pages = ["README.md", *(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
    texts = [block.text for page in pages for block in blocks(page) if block.language == "yaml"]
    files = [ROOT / "shipgate.yaml", *(ROOT / "examples").rglob("*.yaml"), *(ROOT / "tests").rglob("shipgate.yaml")]
    texts = [text for text in (*texts, *(path.read_text(encoding="utf-8") for path in files)) if "layers:" in text]
    assert len(texts) > 20
    assert {text: errors_in(text) for text in texts if errors_in(text)} == {}


def test_every_config_of_the_corpus_passes(corpus):
    configs = list(corpus.rglob("shipgate*.yaml"))
    assert configs
    assert [error for path in configs for error in errors_in(path.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    "keys",
    [
        "precison: 0.9",
        "precision: 95",
        "precision: 0.9, method: exact",
        "precision: 0.9, columns: {lable: y}",
        "precision: 0.9, classes: {kick: {min_suport: 5}}",
        "precision: 0.9, classes: {kick: {scores: other.csv}}",
        "precision: 0.9, waive: {until: 2030-01-01}",
        "precision: 0.9, waive: {reason: soon, checks: [raech]}",
        "precision: 0.9, slices: {site: {min_recal: 0.5}}",
        "precision: 0.9, folds: 1",
        "precision: 0.9, blank_scores: zero",
    ],
)
def test_what_the_gate_refuses_the_schema_does_too(keys):
    text = f"layers: {{drums: {{scores: drums.csv, {keys}}}}}"
    with pytest.raises(ConfigError):
        parse_config(text.encode(), Path("shipgate.yaml"), "shipgate.yaml")
    assert errors_in(text)

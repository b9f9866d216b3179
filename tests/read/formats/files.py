"""Writing a few files, and reading them as a layer."""

from pathlib import Path

import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.read.layer import read_layer


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def load(keys, files=None):
    write(files or {})
    text = f"layers:\n  layer: {{precision: 0.9, {keys}}}\n"
    data = read_layer(parse_config(text.encode(), Path("c.yaml").absolute(), "c.yaml").layers["layer"].source)
    list(data.scores.batches())
    return data


def error_of(keys, files=None):
    with pytest.raises(ShipgateError) as caught:
        load(keys, files)
    return caught.value


def said(keys, files=None):
    return str(error_of(keys, files))

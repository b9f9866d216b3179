"""Writing a few files to the current folder, and reading them as a layer without judging it."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.config.source import FileSettings
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.read.files import ExpectedColumns
from pytest_shipgate.read.layer import read_layer
from pytest_shipgate.read.tables import open_tables


def write(files):
    """Write each text or bytes under its name."""
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def load(keys, files=None):
    """Write the files, and return the dataset of a layer with these keys. Every score is read and checked."""
    write(files or {})
    text = f"layers:\n  layer: {{precision: 0.9, {keys}}}\n"
    data = read_layer(parse_config(text.encode(), Path("c.yaml").absolute(), "c.yaml").layers["layer"].source)
    list(data.scores.batches())
    return data


def error_of(keys, files=None):
    """Return the error that `load` raises."""
    with pytest.raises(ShipgateError) as caught:
        load(keys, files)
    return caught.value


def said(keys, files=None):
    """Return the message of the error that `load` raises."""
    return str(error_of(keys, files))


def read(scores, keys="", truth=None, suffix="csv"):
    """Return the dataset of a score file and any truth file, each given as a text or a data frame."""
    _save(scores, "s", suffix)
    if truth is None:
        return load(f"scores: s.{suffix}, {keys}")
    _save(truth, "t", "csv")
    return load(f"scores: s.{suffix}, truth: t.csv, {keys}")


def _save(content, stem, suffix):
    name = f"{stem}.{suffix}"
    if isinstance(content, str):
        write({name: content})
    elif content is not None:
        {"csv": content.write_csv, "jsonl": content.write_ndjson, "parquet": content.write_parquet}[suffix](name)


def refusal(*arguments, **keywords):
    """Return the message of the error that `read` raises."""
    with pytest.raises(ShipgateError) as caught:
        read(*arguments, **keywords)
    return str(caught.value)


def scores_of(data):
    """Return each class's score for every sample, with None where it is unscored."""
    found = {}
    for batch in data.scores.batches():
        for index, name in enumerate(batch.names):
            scores = np.full(len(data.samples.population.fold), -np.inf)
            scores[slice(None) if batch.samples is None else batch.samples[index]] = batch.scores[index]
            found[name] = [None if score == -np.inf else score for score in scores.tolist()]
    return found


def positives_of(data):
    return {name: data.truth.positives(name).tolist() for name in data.classes}


def hidden_of(data):
    return {name: data.truth.hidden(name).tolist() for name in data.classes}


def save(kind, **columns):
    """Save three rows in some format, and return the key that names the file."""
    columns = {"fold": [1, 2, 2]} | columns
    if kind == "csv":
        pd.DataFrame(columns).to_csv("s.csv", index=False)
    else:
        getattr(pl.DataFrame(columns), f"write_{kind}")(f"s.{kind}")
    return f"scores: s.{kind}"


def table_of(name):
    """Open one file as a table."""
    expected = ExpectedColumns(frozenset({"label", "fold"}), frozenset({"score"}))
    return open_tables([name], [], FileSettings(), expected, "score", False)[0]

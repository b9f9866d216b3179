"""Reading a layer without judging it."""

from pathlib import Path

import numpy as np
import pytest

from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.errors import ShipgateError
from pytest_shipgate.read.layer import read_layer


def read(scores, keys="", truth=None, suffix="csv"):
    """The dataset of these texts or frames, which are written to the current folder."""
    for name, content in ((f"s.{suffix}", scores), ("t.csv", truth)):
        if isinstance(content, str):
            Path(name).write_text(content, encoding="utf-8")
        elif content is not None:
            {"csv": content.write_csv, "jsonl": content.write_ndjson, "parquet": content.write_parquet}[
                name.partition(".")[2]
            ](name)
    files = f"scores: s.{suffix}" + ", truth: t.csv" * (truth is not None)
    text = f"layers:\n  layer: {{precision: 0.9, {files}, {keys}}}\n"
    data = read_layer(parse_config(text.encode(), Path("c.yaml").absolute(), "c.yaml").layers["layer"].source)
    list(data.scores.batches())
    return data


def refusal(*arguments, **keywords):
    with pytest.raises(ShipgateError) as caught:
        read(*arguments, **keywords)
    return str(caught.value)


def scores_of(data):
    """Each class's score for every sample, with None where it is unscored."""
    found = {}
    for batch in data.scores.batches():
        for index, name in enumerate(batch.names):
            scores = np.full(len(data.samples.population.fold), -np.inf)
            scores[slice(None) if batch.samples is None else batch.samples[index]] = np.hstack(
                [[], *batch.scores[index]]
            )
            found[name] = [None if score == -np.inf else score for score in scores.tolist()]
    return found


def positives_of(data):
    return {name: data.truth.positives(name).tolist() for name in data.classes}


def hidden_of(data):
    return {name: data.truth.hidden(name).tolist() for name in data.classes}

"""Formats 1 and 2 keep their own tests. Release 0.1.0 wrote the files in `older_formats`: never regenerate them."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

from tests.conftest import ROOT
from tests.oracle import fnv1a, splitmix64

RECORDED = ROOT / "tests/baseline/older_formats"
FIELDS = ("state", "figure", "drop", "ranking_drop", "noise", "detectable", "p_value")
CASCADE = """
baseline: baseline.json
layers:
  router: {scores: rows.csv, columns: {score: route}, positive: drum, precision: 0.8}
  drums: {scores: rows.csv, columns: {score: own}, positive: drum, precision: 0.8, after: {layer: router, class: drum}}
"""


def harm(path):
    """Give a quarter of the rows the scores and the guess of their neighbour."""
    frame = pl.read_csv(path)
    outputs = pl.col("^(p_.*|score|far|guess)$")
    frame.with_columns(pl.when(pl.int_range(frame.height) % 4 == 1).then(outputs.shift()).otherwise(outputs)).write_csv(
        path
    )


def results(report):
    found = {}
    for layer in report["layers"]:
        for name, change in [("", layer["regression"]), *((c["name"], c["regression"]) for c in layer["classes"])]:
            found |= {f"{layer['name']}/{name}/{key}": change[key] for key in FIELDS if change and key in change}
    return found


def write_cascade(path):
    """The router has a pure head, and then a long stretch near its target, which only the plain search ships."""
    chance = np.array([splitmix64(fnv1a(str(row))) / 2**64 for row in range(1500)])
    truth = chance < np.repeat([1, 0.6, 0.81, 0], [60, 40, 900, 500])
    own = np.roll(chance, 1) + truth
    label = np.where(truth, "drum", "other")
    pl.DataFrame({"id": range(1500), "label": label, "route": np.arange(1500.0, 0, -1), "own": own}).write_csv(path)


@pytest.mark.parametrize("version", [1, 2])
def test_a_drop_gets_the_figures_that_the_release_gave(project, version):
    shutil.copytree(ROOT / f"tests/format_{version}", project.path, dirs_exist_ok=True)
    harm(project.path / "scores.csv")
    run, expected = project.run(), json.loads((RECORDED / f"harmed_{version}.json").read_text())
    assert "dropped" in expected.values()
    assert results(run.report) == pytest.approx(expected, abs=1e-11)
    assert run.text.count(f"The baseline has format {version}") == 1


def test_a_later_layer_shows_no_drop_because_its_router_s_threshold_is_now_anchored(project):
    project.write("shipgate.yaml", CASCADE)
    write_cascade(project.path / "rows.csv")
    shutil.copy(RECORDED / "cascade.json", project.path / "baseline.json")
    _, later = (layer["classes"][0] for layer in project.run().report["layers"])
    assert later["recall"] < later["regression"]["baseline_recall"] - 0.1
    assert [later["regression"][key] for key in ("state", "drop", "noise")] == ["same", 0, 0]

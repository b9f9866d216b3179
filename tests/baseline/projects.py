"""Setting up a tracked project. Only the run that a test is about goes through pytest; the set-up takes a shortcut."""

import numpy as np
import polars as pl

from pytest_shipgate.baseline.reference import load_reference
from pytest_shipgate.baseline.store import baseline_of, dump_baseline
from pytest_shipgate.config.parse import load_config
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.one_class import ReportNeeds
from tests.conftest import drums

TOP = "baseline: base.json\n"
AGAINST = "--shipgate-against=main"
GOOD, BAD = (3.5, 3.5, 3.5), (3.5, 2.4, 3.5)  # a drop of the class `snare`, which still meets its target


def update(project):
    """Write the baseline as `--shipgate-update` does, and return the verdict."""
    config = load_config(project.path / "shipgate.yaml", "shipgate.yaml")
    if any(layer.fed for layer in config.layers.values()):
        return project.run("--shipgate-update").report["verdict"]
    result = run_gate(config, load_reference(config, True, None), ReportNeeds(advice=False))
    assert result.complete, [layer.error for layer in result.layers]
    config.baseline_path.write_text(dump_baseline(baseline_of(result)), encoding="utf-8")
    return result.verdict


def pull_request(project):
    """Update the baseline, as the author of a change would, and run the gate as CI does."""
    update(project)
    return project.run(AGAINST)


def states(run):
    return {name: entry["regression"]["state"] for name, entry in run.classes.items()}


def regression(run, layer, name="snare"):
    return entry_of(run, layer, name)["regression"]


def entry_of(run, layer, name="snare"):
    (classes,) = (entry["classes"] for entry in run.report["layers"] if entry["name"] == layer)
    return next(entry for entry in classes if entry["name"] == name)


def configure(project, layers):
    """Write a config from each layer's keys. A layer reads drums.csv unless its keys say otherwise."""
    lines = [f"{TOP}defaults: {{precision: 0.9}}\nlayers:"]
    for name, keys in layers.items():
        scores = "" if "scores:" in keys else "scores: drums.csv, "
        lines.append(f"  {name}: {{{scores}{keys}}}")
    project.write("shipgate.yaml", "\n".join(lines))


def write(separation, file="drums.csv", size=3000, **renamed):
    """Write scores, with new names for some classes. Snares weigh little, so their precision is harder to hold."""
    rows = drums(separation, size=size).with_columns(pl.col("label").replace(renamed), w=np.resize([4, 1, 4], size))
    rows.rename({f"p_{old}": f"p_{new}" for old, new in renamed.items()}).write_csv(file)


def merge(project, layers):
    """Commit these layers to main, with a baseline of good scores."""
    configure(project, layers)
    write(GOOD)
    assert update(project) == "pass"
    project.commit()

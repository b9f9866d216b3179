"""Gating a folder without pytest around it, for tests of the readers and checks."""

import json
import textwrap

from pytest_shipgate.config.parse import load_config
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.one_class import ReportNeeds
from pytest_shipgate.reports.json import render_json

FIGURES = ("status", "failed", "positives", "threshold", "fold_thresholds", "held_out", "swing", "recall_swing")


def gate(folder, keys, precision=0.9):
    """The JSON report of one layer with these keys. Half samples are left to the tests of them."""
    text = f"defaults: {{precision: {precision}}}\nlayers:\n  layer:\n{textwrap.indent(textwrap.dedent(keys), '    ')}"
    (folder / "shipgate.yaml").write_text(text, encoding="utf-8")
    result = run_gate(
        load_config(folder / "shipgate.yaml", "shipgate.yaml"), None, ReportNeeds(advice=False, misses=True)
    )
    return json.loads(render_json(result))["layers"][0]


def by_name(layer):
    assert layer["error"] is None, layer["error"]
    return {entry["name"]: entry for entry in layer["classes"]}


def figures(layer):
    return {name: {key: entry[key] for key in FIGURES} for name, entry in by_name(layer).items()}

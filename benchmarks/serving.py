"""A real cascade, gated on some rows and served on others. Run `python -m benchmarks.serving`.

It needs the folder `clinc` under SHIPGATE_CORPUS. The queries and labels are CLINC150 (Larson et al. 2019, CC BY 3.0).
"""

from __future__ import annotations

import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl

from benchmarks.tables import percent, show
from pytest_shipgate.config.parse import parse_config
from pytest_shipgate.gate import run_gate
from pytest_shipgate.measure.measurer import ReportNeeds
from pytest_shipgate.policy import Policy, load_policy
from pytest_shipgate.reports.policy_file import render_policy
from pytest_shipgate.results import GateResult, LayerResult

FILES = {"router": "router.parquet", "banking": "banking_all_rows.parquet"}
CONFIG = """
layers:
  router:
    scores: router.parquet
    precision: 0.9
    decide: argmax
    ignore: [oos]
  banking:
    scores: banking_all_rows.parquet
    precision: 0.8
    after: {layer: router, class: banking}
"""

Tallies = dict[tuple[str, str], Counter[str]]  # by layer and class


def gate(scores: Path, folder: Path) -> tuple[GateResult, Policy]:
    for name in FILES.values():
        shutil.copy(scores / name, folder)
    config, policy = folder / "shipgate.yaml", folder / "policy.json"
    config.write_text(CONFIG, encoding="utf-8")
    result = run_gate(parse_config(config.read_bytes(), config, config.name), None, ReportNeeds(portable=True))
    policy.write_text(render_policy(result, config), encoding="utf-8")
    return result, load_policy(policy)


def serve(policy: Policy, scores: Path) -> Tallies:
    """Row by row, as a service would."""
    tables = {
        layer: pl.read_parquet(scores / name).rows_by_key("id", named=True, unique=True)
        for layer, name in FILES.items()
    }
    tallies: Tallies = {(layer, name): Counter() for layer in FILES for name in policy.thresholds(layer)}
    for key in tables["router"]:
        fired, waiting = set(), ["router"]
        while waiting:
            layer = waiting.pop()
            row = {column[2:]: score for column, score in tables[layer][key].items() if column.startswith("p_")}
            for name in policy.fired(layer, row):
                fired.add((layer, name))
                waiting += policy.after(layer, name)
        for (layer, name), tally in tallies.items():
            true, fires = tables[layer][key]["label"] == name, (layer, name) in fired
            tally.update(tp=int(true and fires), fp=int(fires and not true), fn=int(true and not fires))
    return tallies


def _rates(counts: Counter[str]) -> list[str]:
    return [percent(counts["tp"] / (counts["tp"] + counts[wrong])) for wrong in ("fp", "fn")]


def _row(layer: LayerResult, served: Tallies, replayed: Tallies) -> list[str]:
    """Rates are pooled over the classes that ship."""
    shipped = {(layer.name, result.name): result for result in layer.classes if result.ships}
    held_out = sum((Counter(result.held_out._asdict()) for result in shipped.values()), Counter[str]())
    fresh = sum((served[key] for key in shipped), Counter[str]())
    precision = {
        name: tally["tp"] / (tally["tp"] + tally["fp"]) for (of, name), tally in served.items() if of == layer.name
    }
    under = [
        f"{c.name} ({percent(precision[c.name])})" for c in shipped.values() if precision[c.name] < c.target.goal.level
    ]
    same = sum(replayed[key] == Counter(result.all_rows._asdict()) for key, result in shipped.items())
    return [
        layer.name,
        f"{len(shipped)} of {len(layer.classes)}",
        *_rates(held_out),
        *_rates(fresh),
        ", ".join(under) or "none",
        str(same),
    ]


def main() -> None:
    corpus = Path(os.environ.get("SHIPGATE_CORPUS", "")) / "clinc"
    if not corpus.is_dir():
        print("Skipped the served cascade: SHIPGATE_CORPUS names no folder that holds `clinc`.")
        return
    with tempfile.TemporaryDirectory() as scratch:
        result, policy = gate(corpus / "first", Path(scratch))
    served, replayed = serve(policy, corpus / "fresh-rows"), serve(policy, corpus / "first")
    rates = [f"{where} {rate}" for where in ("gate's", "served") for rate in ("precision", "recall")]
    header = ["layer", "classes shipped", *rates, "served under target", "same counts on the gate's rows"]
    show("A cascade as served, %", header, (_row(layer, served, replayed) for layer in result.layers))


if __name__ == "__main__":
    main()

"""A real cascade, gated on some rows and served on others. Run `python -m benchmarks.serving`.

It needs the folder `clinc` under SHIPGATE_CORPUS. The queries and labels are CLINC150 (Larson et al. 2019, CC BY 3.0).
"""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

import polars as pl

from benchmarks.project import Json, gate, project
from benchmarks.tables import percent, show
from pytest_shipgate.policy import Policy, load_policy

FILES = {"router": "router.parquet", "banking": "banking_all_rows.parquet"}
KEYS = {
    "router": {"precision": 0.9, "decide": "argmax", "ignore": ["oos"]},
    "banking": {"precision": 0.8, "after": {"layer": "router", "class": "banking"}},
}

Tallies = dict[tuple[str, str], Counter[str]]  # by layer and class


def calibrated(scores: Path) -> tuple[list[Json], Policy]:
    """The policy that a run writes, and the report of a second run that grades it on all the same rows."""
    layers = {layer: {"scores": str(scores.absolute() / name), **KEYS[layer]} for layer, name in FILES.items()}
    with project() as folder:
        gate(folder, {"layers": layers}, f"--shipgate-report=policy:{folder / 'policy.json'}")
        graded = {layer: keys | {"shipped_policy": "policy.json"} for layer, keys in layers.items()}
        return gate(folder, {"layers": graded}), load_policy(folder / "policy.json")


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


def _row(layer: Json, served: Tallies, replayed: Tallies) -> list[str]:
    """Rates are pooled over the classes that ship."""
    shipped = [result for result in layer["classes"] if (layer["name"], result["name"]) in served]
    held_out, fresh, under, same = Counter[str](), Counter[str](), [], 0
    for result in shipped:
        key = layer["name"], result["name"]
        held_out.update(result["held_out"])
        fresh.update(served[key])
        precision = served[key]["tp"] / (served[key]["tp"] + served[key]["fp"])
        if precision < result["target"]["precision"]:
            under.append(f"{result['name']} ({percent(precision)})")
        same += all(replayed[key][outcome] == result["shipped"][outcome] for outcome in ("tp", "fp", "fn"))
    return [
        layer["name"],
        f"{len(shipped)} of {len(layer['classes'])}",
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
    layers, policy = calibrated(corpus / "first")
    served, replayed = serve(policy, corpus / "fresh-rows"), serve(policy, corpus / "first")
    rates = [f"{where} {rate}" for where in ("gate's", "served") for rate in ("precision", "recall")]
    header = ["layer", "classes shipped", *rates, "served under target", "same counts on the gate's rows"]
    show("A cascade as served, %", header, (_row(layer, served, replayed) for layer in layers))


if __name__ == "__main__":
    main()

"""A real intent cascade and its retrains. The queries and labels are CLINC150's (Larson et al., 2019)."""

import csv
import io
import shutil

import numpy as np
import polars as pl
import pytest

from pytest_shipgate.cli import main
from pytest_shipgate.policy import load_policy

LAYERS = ("router", "banking", "credit_cards", "travel")


@pytest.fixture
def use(project, corpus):
    def use(model, precision=0.95):
        for layer in LAYERS:
            shutil.copyfile(corpus / "clinc" / model / f"{layer}.parquet", f"{layer}.parquet")
        layers = "".join(f"  {layer}: {{scores: {layer}.parquet}}\n" for layer in LAYERS)
        project.write("shipgate.yaml", f"defaults: {{precision: {precision}, min_recall: 0.5}}\nlayers:\n{layers}")

    return use


def track(project):
    project.write("shipgate.yaml", "baseline: base.json\n" + project.read("shipgate.yaml"))


def test_the_first_run_fits_in_100_lines(project, use):
    use("first")
    run = project.run()
    run.assert_outcomes(failed=46, passed=10)
    assert len(run.outlines) + 3 <= 100  # with pytest's header


@pytest.mark.parametrize("precision", [0.9, 0.95])
@pytest.mark.usefixtures("without_fragility")
def test_after_adoption_equal_models_are_green_and_worse_ones_red(project, use, precision):
    def run(model, *flags):
        use(model, precision)
        track(project)
        return project.run(*flags)

    def shipped(model, *flags):
        assert run(model, "--shipgate-report=policy:live.json", *flags).ret == 0, model
        policy = load_policy("live.json", partial=True)
        return {(layer, name) for layer in LAYERS for name in policy.thresholds(layer)}

    first = shipped("first", "--shipgate-adopt")
    assert len(first) >= 10
    for model in ("retrain-1", "retrain-2", "int8"):
        assert shipped(model) >= first, model
    for model in ("half-data", "truncated"):
        worse = run(model)
        assert worse.ret == 1, model
        assert sum(layer["regression"]["state"] == "dropped" for layer in worse.report["layers"]) >= 3, model


def test_ruining_a_class_that_is_behind_turns_the_run_red(project, use):
    use("first")
    track(project)
    assert project.run("--shipgate-adopt").classes["balance"]["behind"]
    pl.read_parquet("banking.parquet").with_columns(pl.col("p_balance").shuffle(seed=0)).write_parquet(
        "banking.parquet"
    )
    assert [name for name, entry in project.run().classes.items() if entry["status"] == "fail"] == ["balance"]


@pytest.mark.parametrize("seed", range(3))
def test_rows_finds_planted_labels(use, capsys, seed):
    use("first")
    frame, rng = pl.read_parquet("router.parquet"), np.random.default_rng(seed)
    labels, planted = frame["label"].to_list(), rng.choice(frame.height, 80, replace=False)
    names = sorted(set(labels))
    for row in planted:
        labels[row] = str(rng.choice([name for name in names if name != labels[row]]))
    frame.with_columns(label=pl.Series(labels)).write_parquet("router.parquet")
    capsys.readouterr()
    assert main(["rows", "router"]) == 0
    listed = list(dict.fromkeys(row["id"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))))
    assert len(set(listed[:133]) & set(frame["id"].gather(planted))) >= 65


def test_the_loader_fires_on_the_rows_that_the_gate_counted(project, corpus):
    files = {
        "router": corpus / "clinc/first/router.parquet",
        "banking": corpus / "clinc/first/banking_all_rows.parquet",
    }
    config = f"""
        defaults: {{precision: 0.8}}
        layers:
          router: {{scores: {files["router"]}, decide: argmax, waive: {{reason: weak}}}}
          banking: {{scores: {files["banking"]}, decide: argmax, waive: {{reason: weak}},
                     after: {{layer: router, class: banking}}}}
    """
    project.write("shipgate.yaml", config)
    project.run("--shipgate-report=policy:live.json")
    project.write("shipgate.yaml", config.replace("decide:", "shipped_policy: live.json, decide:"))
    report, policy = project.run().report, load_policy("live.json")
    routed = set()
    for layer in report["layers"]:
        right = {}
        for row in pl.read_parquet(files[layer["name"]]).rows(named=True):
            if layer["name"] == "router" or row["id"] in routed:
                for name in policy.fired(layer["name"], {k[2:]: v for k, v in row.items() if k.startswith("p_")}):
                    right.setdefault(name, []).append(row["label"] == name)
                    routed |= {row["id"]} if policy.after(layer["name"], name) else set()
        shipped = {entry["name"]: entry["shipped"] for entry in layer["classes"] if entry["shipped"]}
        assert len(shipped) >= 10
        assert {name: (sum(own), own.count(False)) for name, own in right.items()} == {
            name: (found["tp"], found["fp"]) for name, found in shipped.items()
        }
        assert {found["gain"] for found in shipped.values()} == {0}

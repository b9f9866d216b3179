"""A review tier on real scores. The queries and labels are CLINC150's (Larson et al., 2019)."""

import polars as pl
import pytest

from pytest_shipgate.policy import load_policy

pytestmark = pytest.mark.usefixtures("without_fragility")


@pytest.mark.parametrize("decide", ["each", "argmax"])
def test_the_loader_decides_each_row_as_the_gate_does(project, corpus, decide):
    file = corpus / "clinc/first/router.parquet"
    keys = f"precision: 0.95, review: {{precision: 0.6}}, decide: {decide}, waive: {{reason: weak}}"
    project.write("shipgate.yaml", f"layers:\n  router: {{scores: {file}, {keys}}}\n")
    run = project.run("--shipgate-report=policy:live.json")
    policy = load_policy("live.json")
    acting = {name: run.classes[name]["threshold"] for name in policy.thresholds("router")}
    tiers = {name: run.classes[name]["review"] for name in policy.review_thresholds("router")}
    assert len(tiers) >= 5
    rows, queued = pl.read_parquet(file).rows(named=True), dict.fromkeys(tiers, 0)
    for row in rows:
        scores = {column[2:]: score for column, score in row.items() if column.startswith("p_")}
        expected = []
        for name, score in sorted(scores.items(), key=lambda pair: -pair[1]):
            if name not in acting or (decide == "argmax" and score < max(scores.values())):
                continue
            if score >= acting[name]:
                expected.append((name, "act"))
            elif name in tiers and score >= tiers[name]["threshold"]:
                expected.append((name, "review"))
                queued[name] += 1
        assert policy.decide("router", scores) == expected
    assert sum(queued.values()) > 100
    assert queued == {name: round(tier["rate"] * len(rows)) for name, tier in tiers.items()}

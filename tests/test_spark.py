"""The job in docs/score-files.md, on Spark in local mode. `make test-spark` runs it."""

import os

import numpy as np
import polars as pl
import pytest
import yaml

from tests.conftest import drums
from tests.helpers import by_name, figures, gate
from tests.pages import Block, sections

pytestmark = pytest.mark.skipif(not os.environ.get("SHIPGATE_SPARK"), reason="run `make test-spark`")
RECIPE, PRECISION = sections("docs/score-files.md")["Scores in a cluster"]
OTHER_GOALS = Block(
    "yaml",
    "shipgate.yaml",
    """
layers:
  model:
    scores: counts.parquet
    columns: {class: class, correct: correct, count: count}
    recall: 0.9
    max_fpr: 0.2
    classes:
      kick: {fpr: 0.01}
      snare: {precision: 0.5, prevalence: 0.05}
""",
)


@pytest.fixture(scope="module", autouse=True)
def spark():
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    builder = builder.config("spark.sql.shuffle.partitions", "2")
    session = (
        builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
    )
    yield session
    session.stop()


def follow_recipe(project, config=PRECISION, argmax=False):
    code = RECIPE.text.replace("ARGMAX = False", f"ARGMAX = {argmax}")
    for name in ("scores.parquet", "counts.parquet"):  # Spark's own working directory is where it first started
        code = code.replace(f'"{name}"', repr(str(project.path / name)))
    exec(code, {})
    project.write(config.title, config.text)
    return project.run().report["layers"][0]


def floored(frame):
    return frame.with_columns((pl.col("^p_.*$") * 1024).floor() / 1024)


def gate_floored(project, frame):
    floored(frame).write_parquet("floored.parquet")
    return gate(project.path, "scores: floored.parquet")


def test_the_aggregate_equals_gating_the_floored_rows(project):
    frame = drums((5, 3, 1), size=300_000, names=("kick", "snare", "hi.hat"))
    frame.write_parquet("scores.parquet")
    aggregated = follow_recipe(project)
    assert pl.read_parquet("counts.parquet/*.parquet").height <= 3 * 2 * 5 * 1025
    assert figures(aggregated) == figures(gate_floored(project, frame))
    assert figures(aggregated)["snare"]["status"] == "pass"


def test_the_other_goals_and_a_prevalence_equal_those_on_the_floored_rows(project):
    frame = drums((4, 4, 4), size=30_000)
    frame.write_parquet("scores.parquet")
    aggregated = follow_recipe(project, OTHER_GOALS)
    floored(frame).write_parquet("floored.parquet")
    config = yaml.safe_load(OTHER_GOALS.text)
    config["layers"]["model"] |= {"scores": "floored.parquet", "columns": {"score": "p_{class}"}}
    project.write("shipgate.yaml", yaml.safe_dump(config))
    from_rows = project.run().report["layers"][0]
    expected = figures(from_rows)
    # Under a prevalence this is a ratio of sums of weights, whose last bit depends on the order of adding.
    expected["snare"]["recall_swing"] = pytest.approx(expected["snare"]["recall_swing"], rel=1e-12)
    assert figures(aggregated) == expected
    for name, entry in by_name(aggregated).items():
        assert entry["status"] == "pass"
        for rate in ("precision", "recall", "fpr"):
            assert entry[rate] == pytest.approx(by_name(from_rows)[name][rate])


def test_argmax_in_spark_equals_argmax_in_the_gate_with_its_ties(project):
    frame = drums((2, 2, 2), size=30_000).with_columns((pl.col("^p_.*$") * 16).floor() / 16)
    frame.write_parquet("scores.parquet")
    aggregated = figures(follow_recipe(project, argmax=True))
    assert aggregated == figures(gate(project.path, "scores: scores.parquet\ndecide: argmax"))
    assert aggregated != figures(gate(project.path, "scores: scores.parquet"))


def test_the_top_class_is_chosen_before_flooring_makes_a_tie(project):
    rows = [("kick", 0.5002, 0.5001), ("snare", 0.5001, 0.5002)] * 100
    frame = pl.DataFrame(rows, schema=["label", "p_kick", "p_snare"], orient="row")
    frame.with_columns(fold=pl.int_range(200) % 5).write_parquet("scores.parquet")
    held_out = figures(follow_recipe(project, argmax=True))["kick"]["held_out"]
    assert held_out == {"tp": 100, "fp": 0, "fn": 0, "tn": 100}


@pytest.mark.parametrize("stored", [pl.Float64, pl.Float32, pl.Int32, pl.String], ids=str)
def test_a_numbered_label_is_its_class_however_it_is_stored(project, stored):
    frame = drums(names=("0", "1", "2"))
    frame.with_columns(pl.col("label").cast(stored)).write_parquet("scores.parquet")
    assert figures(follow_recipe(project)) == figures(gate_floored(project, frame))


def test_the_output_of_a_spark_ml_model_is_read(spark, project):
    from pyspark.ml.classification import LogisticRegression
    from pyspark.ml.feature import VectorAssembler

    drums((3, 3, 3), names=("0", "1", "2")).with_columns(pl.col("label").cast(float)).write_parquet("features.parquet")
    rows = spark.read.parquet(str(project.path / "features.parquet"))
    rows = VectorAssembler(inputCols=["p_0", "p_1", "p_2"], outputCol="features").transform(rows)
    scored = LogisticRegression(maxIter=5).fit(rows).transform(rows)
    scored.write.parquet(str(project.path / "scores.parquet"))
    frame = pl.DataFrame(
        {"label": row.label, "fold": row.fold} | {f"p_{index}": float(p) for index, p in enumerate(row.probability)}
        for row in scored.collect()
    )
    aggregated = figures(follow_recipe(project))
    assert aggregated == figures(gate_floored(project, frame))
    assert aggregated["1"]["status"] == "pass"


def in_one_row(column, value):
    return drums().with_columns(pl.when(pl.col("id") == "clip7").then(pl.lit(value)).otherwise(column).alias(column))


@pytest.mark.parametrize(
    ("column", "value", "said"), [("p_hat", np.nan, "is NaN"), ("p_hat", None, "blank"), ("label", None, "blank")]
)
@pytest.mark.parametrize("argmax", [False, True])
def test_a_bad_cell_survives_the_aggregate_and_is_refused(project, column, value, said, argmax):
    in_one_row(column, value).write_parquet("scores.parquet")
    assert said in follow_recipe(project, argmax=argmax)["error"]


def test_a_label_without_a_score_stops_the_job(project):
    in_one_row("label", "gong").write_parquet("scores.parquet")
    with pytest.raises(Exception, match="No score for the label gong"):
        follow_recipe(project)

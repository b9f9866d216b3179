"""The recipe in docs/spark.md, on Spark in local mode. `make test-spark` runs it."""

import os

import numpy as np
import polars as pl
import pytest

from tests.conftest import drums
from tests.helpers import figures, gate
from tests.pages import blocks

pytestmark = pytest.mark.skipif(not os.environ.get("SHIPGATE_SPARK"), reason="run `make test-spark`")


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


def follow_recipe(project):
    recipe, config = blocks("docs/spark.md")
    code = recipe.text
    for name in ("scores.parquet", "counts.parquet"):  # Spark's own working directory is where it first started
        code = code.replace(f'"{name}"', repr(str(project.path / name)))
    exec(code, {})
    project.write(config.title, config.text)
    return project.run().report["layers"][0]


def gate_floored(project, frame):
    frame.with_columns((pl.col("^p_.*$") * 1024).floor() / 1024).write_parquet("floored.parquet")
    return gate(project.path, "scores: floored.parquet")


def test_the_aggregate_equals_gating_the_floored_rows(project):
    frame = drums((5, 3, 1), size=300_000, names=("kick", "snare", "hi.hat"))
    frame.write_parquet("scores.parquet")
    aggregated = follow_recipe(project)
    assert pl.read_parquet("counts.parquet/*.parquet").height <= 3 * 2 * 5 * 1025
    assert figures(aggregated) == figures(gate_floored(project, frame))
    assert figures(aggregated)["snare"]["status"] == "pass"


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
def test_a_bad_cell_survives_the_aggregate_and_is_refused(project, column, value, said):
    in_one_row(column, value).write_parquet("scores.parquet")
    assert said in follow_recipe(project)["error"]


def test_a_label_without_a_score_stops_the_job(project):
    in_one_row("label", "gong").write_parquet("scores.parquet")
    with pytest.raises(Exception, match="No score for the label gong"):
        follow_recipe(project)

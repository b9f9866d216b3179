"""The recipe in docs/spark.md, on Spark in local mode. `make test-spark` runs it."""

import os

import numpy as np
import polars as pl
import pytest

from tests.conftest import drums
from tests.helpers import figures, gate
from tests.pages import blocks

pytestmark = pytest.mark.skipif(not os.environ.get("SHIPGATE_SPARK"), reason="run `make test-spark`")


@pytest.fixture(scope="module")
def spark():
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false")
    session = (
        builder.config("spark.driver.host", "127.0.0.1").config("spark.driver.bindAddress", "127.0.0.1").getOrCreate()
    )
    yield session
    session.stop()


def follow_recipe(spark, project, frame):
    recipe, config = blocks("docs/spark.md")
    frame.write_parquet("rows.parquet")
    # Spark's own working directory is where it first started.
    code = recipe.text.replace('"counts.parquet"', repr(str(project.path / "counts.parquet")))
    exec(code, {"scores": spark.read.parquet(str(project.path / "rows.parquet"))})
    project.write(config.title, config.text)
    return project.run().report["layers"][0]


def test_the_aggregate_equals_gating_the_floored_rows(spark, project):
    frame = drums((5, 3, 1), size=300_000)
    aggregated = follow_recipe(spark, project, frame)
    assert pl.read_parquet("counts.parquet/*.parquet").height <= 3 * 2 * 5 * 1025
    frame.with_columns((pl.col("^p_.*$") * 1024).floor() / 1024).write_parquet("floored.parquet")
    assert figures(aggregated) == figures(gate(project.path, "scores: floored.parquet"))
    assert figures(aggregated)["snare"]["status"] == "pass"


def test_a_nan_survives_the_aggregate_and_is_refused(spark, project):
    frame = drums().with_columns(p_hat=pl.when(pl.col("id") == "clip7").then(np.nan).otherwise("p_hat"))
    assert "is NaN" in follow_recipe(spark, project, frame)["error"]

"""Folders that a real Spark wrote. They run only with SHIPGATE_SPARK set."""

import os
import sys

import pytest

from tests.read.reading import load, scores_of

pytestmark = pytest.mark.skipif(not os.environ.get("SHIPGATE_SPARK"), reason="set SHIPGATE_SPARK=1 to run real Spark")


@pytest.fixture(scope="module")
def predictions():
    from pyspark.ml.linalg import Vectors
    from pyspark.sql import SparkSession

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    spark = builder.config("spark.driver.host", "127.0.0.1").getOrCreate()
    vectors = [
        Vectors.dense(0.5, 0.25, 0.25),
        Vectors.sparse(3, [1], [1.0]),
        Vectors.sparse(3, [], []),
        Vectors.sparse(3, [0, 2], [0.125, 0.875]),
    ]
    features = Vectors.sparse(2**20, [7], [1.0])
    rows = [
        (row, row // 2, float(row % 3), features, vector, "x" if row else None) for row, vector in enumerate(vectors)
    ]
    # More slices than rows, so that some parts are empty and the others hold one record.
    yield spark.createDataFrame(
        spark.sparkContext.parallelize(rows, 6), ["id", "fold", "label", "features", "probability", "note"]
    )
    spark.stop()


@pytest.mark.parametrize("kind", ["parquet", "json"])
@pytest.mark.parametrize("partitions", [[], ["fold"]], ids=["flat", "by fold"])
def test_vectors_as_spark_writes_them(predictions, here, kind, partitions):
    predictions.write.save(str(here / "out"), format=kind, partitionBy=partitions)
    data = load("scores: out, columns: {score: probability}")
    assert scores_of(data) == {"0": [0.5, 0, 0, 0.125], "1": [0.25, 1, 0, 0], "2": [0.25, 0, 0, 0.875]}
    assert data.samples.population.fold.tolist() == [0, 0, 1, 1]

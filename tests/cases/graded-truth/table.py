import polars as pl


def load():
    return pl.read_csv("s.csv").select("score", label=pl.col("target") >= 0.5)

"""Whatever kind of table a function returns, it is read as the same rows in a file would be."""

import pytest

from tests.read.reading import load, positives_of, said, scores_of

HEAD = """
import collections, dataclasses, decimal, sqlite3
import numpy as np, pandas as pd, polars as pl, pyarrow as pa

COLUMNS = {"id": ["007", "7", "8", "9"], "label": [1, 0, 1, 0], "score": [0.75, 0.25, 0.5, 0.125], "fold": [1, 1, 2, 2]}
ROWS = list(zip(*COLUMNS.values()))
RECORDS = [dict(zip(COLUMNS, row)) for row in ROWS]
NESTED = [record | {"score": {"runs": [{"p": np.float32(record["score"])}]}} for record in RECORDS]

def query():
    database = sqlite3.connect(":memory:")
    database.row_factory = sqlite3.Row
    database.execute("create table t (id, label, score, fold)")
    database.executemany("insert into t values (?, ?, ?, ?)", ROWS)
    yield from database.execute("select * from t")
    database.close()
"""
SCORES = {"positive": [0.75, 0.25, 0.5, 0.125]}


def source(expression):
    return {"t.py": f"{HEAD}\ndef load():\n    return {expression}\n"}


@pytest.fixture(scope="module", autouse=True)
def libraries():
    for name in ("pandas", "pyarrow"):
        pytest.importorskip(name)


@pytest.mark.parametrize(
    "table",
    [
        "COLUMNS",
        "RECORDS",
        "iter(RECORDS)",
        "query()",
        "pl.DataFrame(COLUMNS)",
        "pl.LazyFrame(COLUMNS)",
        "pd.DataFrame(COLUMNS)",
        "pd.DataFrame(COLUMNS).set_index(['id', 'fold'])",
        "pd.DataFrame(COLUMNS).set_index('id', drop=False).convert_dtypes()",
        "pd.DataFrame(COLUMNS).astype({'label': 'category'}).assign(at=pd.Timestamp('2030-01-01', tz='UTC'))",
        "pd.concat([pd.DataFrame(COLUMNS), pd.DataFrame({'x': range(4)}), pd.DataFrame({'x': range(4)})], axis=1)",
        "pa.table(COLUMNS)",
        "pa.record_batch(COLUMNS)",
        "{name: np.array(values) for name, values in COLUMNS.items()}",
        "COLUMNS | {'score': [decimal.Decimal(score) for score in COLUMNS['score']], 'label': [True, False] * 2}",
        "np.array(ROWS, [('id', 'S3'), ('label', 'S1'), ('score', 'f4'), ('fold', 'i8')])",
        "[collections.namedtuple('Row', COLUMNS)(*row) for row in ROWS]",
        "[dataclasses.make_dataclass('Row', COLUMNS)(*row) for row in ROWS]",
    ],
)
def test_every_kind_of_table(table):
    data = load("scores: t.py::load", source(table))
    assert (scores_of(data), positives_of(data)) == (SCORES, {"positive": [0, 2]})
    assert data.samples.ids.texts([0, 1]) == ["007", "7"]
    assert data.samples.fold_names == ["1", "2"]


@pytest.mark.parametrize("table", ["NESTED", "pd.DataFrame(NESTED)", "pl.DataFrame(NESTED)"])
def test_a_path_leads_into_its_cells(table):
    assert scores_of(load("scores: t.py::load, columns: {score: 'score.runs[0].p'}", source(table))) == SCORES


def test_bare_arrays_are_a_matrix_and_its_truth():
    files = source("np.tile([[0.75, 0.25], [0.5, 0.5]], (9, 1))")
    files["t.py"] += "def truth():\n    return ['cat', 'dog'] * 9"
    data = load("scores: t.py::load, truth: t.py::truth, class_names: [cat, dog]", files)
    assert (scores_of(data)["dog"][:2], positives_of(data)["dog"][:2]) == ([0.25, 0.5], [1, 3])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("ROWS", "do not name their columns"),
        ("(COLUMNS['label'], COLUMNS['score'])", "a tuple, which is no table"),
        ("'scores.csv'", "a str, which is no table"),
        ("[*RECORDS, None]", "row 5: this is not a record"),
        ("COLUMNS | {'score': [0.5]}", "lengths are unequal"),
        ("COLUMNS | {'score': 0.5}", "`score` must be a list"),
        ("COLUMNS | {'score': [0.5, None, 0.5, 0.5]}", "row 2: the score in 'score' is blank"),
        ("pd.DataFrame(COLUMNS | {'label': [1, 0, np.nan, 0]})", "row 3: the label is blank"),
    ],
)
def test_what_is_no_table_is_refused_by_name(table, cause):
    message = said("scores: t.py::load", source(table))
    assert message.startswith("t.py::load")
    assert cause in message


def test_a_shuffled_frame_is_not_paired_with_the_truth_by_position():
    files = source("pd.DataFrame(COLUMNS)[['score']].iloc[::-1]")
    files["t.py"] += "def truth():\n    return pd.DataFrame(COLUMNS)[['label', 'fold']]"
    assert "in another order" in said("scores: t.py::load, truth: t.py::truth", files)

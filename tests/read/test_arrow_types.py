"""Every column type that pyarrow and Spark write for a score, a label or an id is read rightly, or refused by name."""

import uuid
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.read.reading import load, positives_of, said, scores_of

ROWS = list(range(12))
PLAIN = {"id": ROWS, "label": [row % 2 for row in ROWS], "score": ROWS}
OLD_POLARS = not hasattr(pl, "Float16")  # it lacks half floats and extension types
FOR_NEW_POLARS = ("float16", "halffloat", "list of float16", "json", "opaque", "bool8", "uuid", "tensor")
FOR_NEW_PYARROW = ("decimal32(7, 2)", "decimal64(12, 0)", "string_view", "binary_view")
FILES = ("s.parquet", "spark.parquet", "s.arrow", "s.arrows")


@pytest.fixture(autouse=True)
def skip_what_old_libraries_lack(request):
    kind = request.node.name.partition("[")[2].removesuffix("]")
    if OLD_POLARS and kind in FOR_NEW_POLARS:
        pytest.skip("this Polars refuses the type, as another test shows")
    if int(pa.__version__.split(".")[0]) < 21 and kind in FOR_NEW_PYARROW:
        pytest.skip("this pyarrow cannot write the type to Parquet")


def cast(kind):
    return lambda values: pa.array(values, pa.int32()).cast(kind)


def converted(convert, kind=None):
    return lambda values: pa.array([convert(value) for value in values], kind)


def coded(kind):
    """A dictionary whose codes are not its values."""
    return lambda values: pa.array(values[::-1]).cast(kind).dictionary_encode()[::-1]


def wrapped(kind):
    return lambda values: pa.ExtensionArray.from_storage(kind, pa.array(values).cast(kind.storage_type))


def listed(kind):
    return converted(lambda value: [value], kind)


def ticks(kind):
    return lambda values: pa.array(values).cast(kind)


INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS = {
    **{name: converted(np.dtype(name).type) for name in (*INTEGERS, "float16", "float32", "float64")},
    **{
        str(kind): converted(Decimal, kind) for kind in (pa.decimal32(7, 2), pa.decimal64(12, 0), pa.decimal128(38, 18))
    },
    **{str(kind): converted(str, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())},
    **{f"dictionary of {kind}": coded(kind) for kind in (pa.string(), pa.int64(), pa.float64())},
    "json": wrapped(pa.json_()),
    "opaque": wrapped(pa.opaque(pa.int64(), "a", "b")),
}
BYTES = {
    str(kind): converted(lambda value: f"{value:2}".encode(), kind)
    for kind in (pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(2))
}
# These tell rows apart, and are no numbers.
KEYS = {
    "raw bytes": converted(lambda value: bytes([255, value])),
    "uuid": converted(lambda value: uuid.uuid5(uuid.NAMESPACE_OID, str(value)).bytes, pa.uuid()),
    "date": cast(pa.date32()),
    "timestamp": ticks(pa.timestamp("ns")),
    "timestamp in a zone": ticks(pa.timestamp("us", "Europe/Paris")),
    "time": ticks(pa.time64("us")),
}
UNKNOWN = {
    "decimal256": converted(Decimal, pa.decimal256(50, 20)),
    "run ends": lambda values: pc.run_end_encode(pa.array(values)),
    "interval": converted(lambda value: (value, 0, 0), pa.month_day_nano_interval()),
    "union": lambda values: pa.UnionArray.from_sparse(pa.array([0] * len(values), pa.int8()), [pa.array(values)]),
    "list view": listed(pa.list_view(pa.int64())),
    "offset": ticks(pa.timestamp("us", "+05:30")),
}


def saved(names=FILES, **columns):
    """Write the table in each form, and yield the layer's keys. Spark stores no Arrow schema, and times as INT96."""
    table = pa.table(PLAIN | columns)
    for name in names:
        if name == "spark.parquet":
            as_spark = {
                "store_schema": False,
                "use_deprecated_int96_timestamps": True,
                "store_decimal_as_integer": True,
            }
            pq.write_table(table, name, **as_spark)
        elif name == "s.parquet":
            pq.write_table(table, name)
        else:
            with (pa.ipc.new_file if name == "s.arrow" else pa.ipc.new_stream)(name, table.schema) as writer:
                writer.write_table(table)
        yield f"scores: {name}"


def check_plain(data):
    assert (scores_of(data), positives_of(data)) == ({"positive": ROWS}, {"positive": ROWS[1::2]})
    return data.samples.names(np.array(ROWS))


@pytest.mark.parametrize("make", NUMBERS.values(), ids=NUMBERS)
def test_numbers_and_text_serve_in_every_role(make):
    for keys in saved(**{role: make(values) for role, values in PLAIN.items()}):
        assert check_plain(load(keys)) == list(map(str, ROWS))


@pytest.mark.parametrize("make", BYTES.values(), ids=BYTES)
def test_bytes_are_text_as_a_label_or_an_id(make):
    for keys in saved(id=make(ROWS), label=make(PLAIN["label"])):
        assert check_plain(load(keys)) == list(map(str, ROWS))


@pytest.mark.parametrize("make", [cast(pa.bool_()), wrapped(pa.bool8())], ids=["bool", "bool8"])
def test_booleans(make):
    for keys in saved(label=make(PLAIN["label"]), score=make([1] * 6 + [0] * 6)):
        data = load(keys)
        assert (scores_of(data), positives_of(data)) == ({"positive": [1] * 6 + [0] * 6}, {"positive": ROWS[1::2]})


@pytest.mark.parametrize("make", KEYS.values(), ids=KEYS)
def test_other_plain_types_are_ids_and_never_scores(make):
    for keys in saved(id=make(ROWS)):
        assert len(set(check_plain(load(keys)))) == len(ROWS)
    for keys in saved(score=make(ROWS)):
        assert "in 'score' is not a number: the column's type is" in said(keys)


def test_a_duration_or_a_column_of_nulls_is_no_score():
    for keys in saved(["s.parquet", "s.arrow"], score=ticks(pa.duration("ms"))(ROWS)):
        assert "in 'score' is not a number: the column's type is Duration" in said(keys)
    for keys in saved(score=pa.nulls(len(ROWS))):
        assert "'score' is blank" in said(keys)


@pytest.mark.parametrize("kind", [pa.float16(), pa.float32(), pa.decimal128(38, 18)], ids=str)
def test_fractions_keep_their_exact_value(kind):
    typed = [f"0.{row + 11}7" for row in ROWS]
    values = list(map(Decimal, typed)) if pa.types.is_decimal(kind) else np.array(typed).astype(kind.to_pandas_dtype())
    for keys in saved(score=pa.array(values, kind)):
        assert scores_of(load(keys)) == {"positive": list(map(float, values))}


def test_ids_of_64_bits_stay_apart():
    ids = [2**64 - 1 - row for row in ROWS]
    for keys in saved(id=pa.array(ids, pa.uint64())):
        assert check_plain(load(keys)) == list(map(str, ids))


MATRIX = np.array([[row, 12 - row] for row in ROWS])
PAIRS = [list(enumerate(row)) for row in MATRIX.tolist()]
NESTED = {
    "list": pa.array(MATRIX.tolist(), pa.list_(pa.float32())),
    "large list": pa.array(MATRIX.tolist(), pa.large_list(pa.float64())),
    "fixed list": pa.array(MATRIX.tolist(), pa.list_(pa.float64(), 2)),
    "list of float16": pa.array(list(MATRIX.astype(np.float16)), pa.list_(pa.float16())),
    "list of decimals": pa.array([list(map(Decimal, row)) for row in MATRIX.tolist()], pa.list_(pa.decimal128(9, 4))),
    "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(MATRIX.astype(np.float32)),
    "map by number": pa.array(PAIRS, pa.map_(pa.int32(), pa.float64())),
    "map by name": pa.array([[(str(k), v) for k, v in row] for row in PAIRS], pa.map_(pa.string(), pa.float32())),
    "struct": pa.array([{str(k): v for k, v in row} for row in PAIRS]),
    "list of structs": pa.array([[{"label": k, "score": v} for k, v in row] for row in PAIRS]),
    "Spark's vector": pa.array([{"type": 1, "size": None, "indices": None, "values": row} for row in 1.0 * MATRIX]),
}


@pytest.mark.parametrize("cells", NESTED.values(), ids=NESTED)
def test_nested_scores(cells):
    for keys in saved(score=cells):
        assert scores_of(load(keys)) == {"0": MATRIX[:, 0].tolist(), "1": MATRIX[:, 1].tolist()}
    for keys in saved(id=cells):
        assert "'id' must hold one plain value" in said(keys)


@pytest.mark.skipif(not OLD_POLARS, reason="this Polars reads them")
def test_an_old_polars_refuses_half_floats_and_extension_types_by_name():
    for keys in saved(["spark.parquet"], score=NUMBERS["float16"](ROWS)):
        assert "in 'score' is not a number" in said(keys)
    for cells in (NUMBERS["json"](ROWS), NUMBERS["opaque"](ROWS), KEYS["uuid"](ROWS), NESTED["tensor"]):
        for keys in saved(["s.arrow", "s.arrows"], score=cells):
            assert "'score' has the type" in said(keys)


@pytest.mark.parametrize("make", UNKNOWN.values(), ids=UNKNOWN)
@pytest.mark.parametrize("role", PLAIN)
def test_a_type_that_polars_lacks_is_refused_by_the_name_of_its_column(make, role):
    names = ["s.arrow", "s.arrows", *(["s.parquet"] if make is UNKNOWN["decimal256"] else [])]
    for keys in saved(names, **{role: make(PLAIN[role])}):
        assert f"'{role}'" in said(keys)

"""What ten times as much costs."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.speed.data import MILLION, data
from benchmarks.speed.timing import Cost, Row, beside, run_module, run_pytest, seconds, timed, write_gate


def scaling(folder: Path) -> Iterator[Row]:
    small = timed(data(MILLION, 20).evaluate)[0]
    for work, shape in (("10x the rows, 10M x 20", (10 * MILLION, 20)), ("10x the classes, 1M x 200", (MILLION, 200))):
        yield beside(work, timed(data(*shape).evaluate, 3)[0], "1M x 20", small, "12x")
    small, large = (
        timed(partial(given.evaluate, **given.design()), 3)[0] for given in (data(200_000, 10), data(2 * MILLION, 10))
    )
    yield beside("10x the groups and their rows, 2M x 10", large, "200,000 x 10", small, "12x")
    for rows in (50_000, 500_000):
        frame = data(rows, 10, separation=2).frame().with_row_index("id")
        frame.with_columns(few=pl.col("id") % 100, many=pl.col("id") % 1000).write_parquet(folder / f"{rows}.parquet")

    def gate(size: int, keys: str = "", layers: int = 1, adopt: bool = False) -> Cost:
        write_gate(folder, f"{size}.parquet", keys, adopt, layers)
        return run_pytest(folder, "--shipgate-adopt" if adopt else "--shipgate", statuses=(0, 1))

    def command(size: int, *arguments: str) -> Cost:
        write_gate(folder, f"{size}.parquet")
        return run_module(folder, ["pytest_shipgate", *arguments], statuses=(0, 1))

    yield growth("10x the slices, 1,000", gate(50_000, "slices: [few]"), gate(50_000, "slices: [many]"))
    yield growth("10x the layers, 20", gate(50_000, layers=2), gate(50_000, layers=20))
    works: dict[str, Callable[[int], Cost]] = {
        "--shipgate-adopt": lambda size: gate(size, adopt=True),
        "rows": lambda size: command(size, "rows", "model"),
        "compare": lambda size: command(size, "compare", "model", f"{size}.parquet", f"./{size}.parquet"),
    }
    for name, work_at in works.items():
        yield growth(f"`{name}`, 10x the rows, 500,000 x 10", work_at(50_000), work_at(500_000))


def growth(work: str, small: Cost, large: Cost) -> Row:
    ratio = f"{large.seconds / small.seconds:.1f}x the time, {large.megabytes / small.megabytes:.1f}x the memory"
    return Row(work, seconds(large.seconds), f"a tenth: {seconds(small.seconds)}", ratio, "12x")

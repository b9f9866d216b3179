"""Whole pytest runs, on files."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.speed.data import MILLION, data, top_five
from benchmarks.speed.timing import RELEASE, ROOT, Row, beside, release, run_pytest, write_gate

# What pytest itself spends on 10,000 passing tests, which no plugin can save.
EMPTY_TESTS = """
import pytest

class Empty(pytest.Item):
    def runtest(self):
        pass

class Many(pytest.File):
    def collect(self):
        return [Empty.from_parent(self, name=str(index)) for index in range(10_000)]

def pytest_collect_file(file_path, parent):
    return Many.from_parent(parent, path=file_path) if file_path.name == "conftest.py" else None
"""


def beside_reading(work: str, folder: Path, target: str = "", repeats: int = 9) -> tuple[Row, float]:
    """The two alternate, after one run of each that warms the caches. The peak memory comes with the row."""
    pairs = [(run_pytest(folder, "--shipgate"), run_pytest(folder, "read.py")) for _ in range(repeats + 1)]
    ours, read = (median(pair[side].seconds for pair in pairs[1:]) for side in (0, 1))
    return beside(work, ours, "read only", read, target), max(pair[0].megabytes for pair in pairs)


def runs(folder: Path) -> Iterator[Row]:
    given = data(MILLION, 20)
    given.frame().write_parquet(folder / "s.parquet")
    write_gate(folder, "s.parquet")
    row, peak = beside_reading("whole run, 1M x 20, Parquet", folder, "1.5x")
    yield row
    write_gate(folder, "s.parquet", baseline=True)
    run_pytest(folder, "--shipgate-update")
    row, baseline_peak = beside_reading("the same with a baseline", folder, "1.5x")
    yield row
    given.frame().write_csv(folder / "s.csv")
    write_gate(folder, "s.csv")
    yield beside_reading("the same as CSV, no baseline", folder, "1.5x", repeats=3)[0]
    given.with_text_ids().drop("fold").write_parquet(folder / "ids.parquet")
    write_gate(folder, "ids.parquet")
    yield beside_reading("the same as Parquet, with text ids and hashed folds", folder, repeats=3)[0]
    for work, megabytes in (("peak memory, 1M x 20, Parquet", peak), ("the same with a baseline", baseline_peak)):
        yield Row(work, f"{megabytes:.0f} MB", "matrix: 160 MB", "", "570 MB")


def texts(folder: Path) -> Iterator[Row]:
    frame = data(500_000, 10).with_text_ids()
    frame.write_ndjson(folder / "s.jsonl")
    write_gate(folder, "s.jsonl")
    yield beside_reading("whole run, JSON Lines, 500,000 x 10 with text ids", folder, "2x", repeats=3)[0]
    frame.with_columns(remark=pl.when(pl.int_range(pl.len()) != 250_000).then(pl.lit("ok"))).write_csv(folder / "s.csv")
    write_gate(folder, "s.csv")
    yield beside_reading("the same as CSV, with a blank cell in an unused last column", folder, "2x", repeats=3)[0]


def memory(folder: Path) -> Iterator[Row]:
    data(MILLION, 200).frame().write_parquet(folder / "s.parquet", compression="lz4")
    write_gate(folder, "s.parquet")
    peak = run_pytest(folder, "--shipgate").megabytes
    yield Row("peak memory, 1M x 200", f"{peak:.0f} MB", "matrix: 1,600 MB", "", "3,450 MB")
    data(10 * MILLION, 2).frame().drop("p_0").rename({"p_1": "score"}).write_parquet(folder / "s.parquet")
    write_gate(folder, "s.parquet", baseline=True)
    peak = run_pytest(folder, "--shipgate-update").megabytes
    work = "peak memory, 10M rows of one balanced class, writing a baseline"
    yield Row(work, f"{peak:.0f} MB", "scores: 80 MB", "", "800 MB")


def crowds(folder: Path) -> Iterator[Row]:
    """Thousands of classes. The release's time swings widely from run to run, so each figure is a median of three."""
    trees = ROOT, release(folder)

    def once(tree: Path, *arguments: str, file: str = "s.parquet", keys: str = "", baseline: bool = False) -> float:
        write_gate(folder, file, keys, baseline)
        return run_pytest(folder, *arguments, tree=tree, statuses=[int(file == "s.parquet")]).seconds

    def medians(*works: Callable[[], float]) -> list[float]:
        return list(map(median, zip(*([work() for work in works] for _ in range(3)), strict=True)))

    data(30_000, 3000, separation=3).frame().write_parquet(folder / "s.parquet", compression="lz4")
    for work, arguments, baseline in (
        ("30,000 x 3,000, every class failing", ["--shipgate"], False),
        ("the same, writing a baseline", ["--shipgate-update"], True),
        ("the same, with the HTML report", ["--shipgate", "--shipgate-report=html:report.html"], False),
    ):
        ours, theirs = medians(*(partial(once, tree, *arguments, baseline=baseline) for tree in trees))
        yield beside(work, ours, RELEASE, theirs, "0.33x")
    top_five(MILLION, 10_000).write_parquet(folder / "top.parquet")
    (folder / "empty").mkdir()
    (folder / "empty" / "conftest.py").write_text(EMPTY_TESTS)
    ours, theirs, read, pytests = medians(
        *(
            partial(once, tree, "--shipgate", "--ignore=empty", file="top.parquet", keys="columns: {class: guess}")
            for tree in trees
        ),
        lambda: run_pytest(folder, "read.py").seconds,
        lambda: run_pytest(folder, "read.py", "empty/conftest.py").seconds,
    )
    yield beside("whole run, top-5 of 10,000 classes, 5M rows", ours, "read only", read)
    yield beside("the same, less the read and 10,000 empty tests", ours - pytests, RELEASE, theirs - pytests, "0.33x")

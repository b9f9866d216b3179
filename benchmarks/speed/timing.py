"""Timing calls and whole processes, of this tree and of the first release."""

import io
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.speed.data import TARGET

ROOT = Path(__file__).parents[2]
RELEASE = "b9836d5"
# A child inherits its parent's peak memory, so a small process has to start it.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Row(NamedTuple):
    work: str
    measured: str
    beside: str
    ratio: str
    target: str = ""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def timed(work: Callable[[], Any], repeats: int = 7) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return median(times), result


def seconds(value: float) -> str:
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.2f} s"


def beside(work: str, ours: float, name: str, theirs: float, target: str = "") -> Row:
    return Row(work, seconds(ours), f"{name}: {seconds(theirs)}", f"{ours / theirs:.2f}x the time", target)


def release(folder: Path) -> Path:
    """A folder with the package as it was first released, taken from the repository's history."""
    archive = subprocess.check_output(["git", "archive", "--format=zip", RELEASE, "pytest_shipgate"], cwd=ROOT)
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder / "release")
    subprocess.run([sys.executable, "-m", "compileall", "-q", str(folder / "release")], check=True)
    return folder / "release"


def environment(tree: Path) -> dict[str, str]:
    """Only this plugin is loaded, on both sides of a ratio, as others would pad both times."""
    paths = os.pathsep.join([str(tree), str(ROOT)])
    return os.environ | {"PYTHONPATH": paths, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": ""}


def run_module(folder: Path, arguments: Sequence[str], tree: Path = ROOT, statuses: Sequence[int] = (0,)) -> Cost:
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", *arguments]
    status, duration, peak = subprocess.check_output(command, cwd=folder, env=environment(tree)).split()
    if int(status) not in statuses:
        raise SystemExit(f"{' '.join(arguments)} exited with {int(status)}")
    return Cost(float(duration), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6)


def run_pytest(folder: Path, *arguments: str, tree: Path = ROOT, statuses: Sequence[int] = (0,)) -> Cost:
    return run_module(folder, ["pytest", "-q", "-p", "pytest_shipgate.plugin", *arguments], tree, statuses)


def write_gate(folder: Path, file: str, keys: str = "", baseline: bool = False, layers: int = 1) -> None:
    """A config, and `read.py`, whose one test only reads the file. There is no baseline yet."""
    lines = ["baseline: base.json"] * baseline + ["layers:"]
    lines += [f"  model{index or ''}: {{scores: {file}, precision: {TARGET}, {keys}}}" for index in range(layers)]
    (folder / "shipgate.yaml").write_text("\n".join(lines) + "\n")
    (folder / "base.json").unlink(missing_ok=True)
    reader = {".csv": "read_csv", ".jsonl": "read_ndjson", ".parquet": "read_parquet"}[Path(file).suffix]
    (folder / "read.py").write_text(f"import polars\ndef test_read():\n    assert polars.{reader}({file!r}).height\n")

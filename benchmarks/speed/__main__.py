import os
import platform
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from tabulate import tabulate

from benchmarks.speed.calls import awkward, calls
from benchmarks.speed.runs import crowds, memory, runs, texts
from benchmarks.speed.scaling import scaling

sections = {section.__name__: section for section in (calls, awkward, runs, texts, memory, crowds, scaling)}
if unknown := [name for name in sys.argv[1:] if name not in sections]:
    raise SystemExit(f"There is no section {unknown[0]}. The sections are {', '.join(sections)}.")
table, start = [], time.perf_counter()
for name in sys.argv[1:] or sections:
    with tempfile.TemporaryDirectory() as scratch:
        for row in sections[name](Path(scratch)):
            table.append(row)
            print(f"{time.perf_counter() - start:4.0f} s  {row.work}: {row.measured}, {row.ratio}", file=sys.stderr)
print(tabulate(table, "keys", "github"))
libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "polars", "pytest", "scikit-learn"))
print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, {libraries}")

"""How often a pass survives an equally good retrain. Run `python -m benchmarks.headroom`.

Each run is a layer of 20 classes of 100 positives, whose true recalls at the target run from 60% to 97%. It is
retrained twice at each correlation. The second table checks the shortcut by which a large class skips its half samples.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks import files
from benchmarks.files import Design, File
from benchmarks.layers import Rows, Setting, scored
from benchmarks.project import Json, gate, project
from benchmarks.shapes import TARGET, Floats, binormal, heavy_tails, knn_votes, label_noise
from benchmarks.tables import rate_of, runs_asked, show
from pytest_shipgate import calibrate
from tests.oracle import replicate_bits

SEED = 6
POSITIVES, LAYERS, RETRAINS, LARGE_RUNS = 100, 15, 2, 10
RECALLS = np.linspace(0.6, 0.97, 20)  # true, at the target: from classes that fail to those that pass with room
KINDS = ("steady pass", "fragile pass", "best target today", "suggested target")
# The suggested target is given in words only: in a failure's remedy, or in the note on fragile passes.
IN_REMEDY = re.compile(r"lower `precision` to (\d*\.\d+)")
IN_NOTE = re.compile(r"'class(\d+)' \((\d*\.\d+)\)")


def targets(rows: Rows, scores: Floats) -> Iterator[tuple[str, int, float]]:
    """Each kind of target that a run gives to each class, as its kind, the class and the precision."""
    # A layer's note names only its first few fragile classes, so each class is a layer.
    layers = {}
    with project() as folder:
        for index in range(len(RECALLS)):
            name = f"class{index}"
            table = pl.DataFrame({"label": np.where(rows.truth[:, index], name, "other"), "score": scores[:, index]})
            table.write_parquet(folder / f"{index}.parquet")
            layers[name] = {"scores": f"{index}.parquet", "precision": TARGET, "positive": name}
        report = gate(folder, {"layers": layers}, f"--shipgate-report=md:{folder / 'report.md'}")
        for index, level in IN_NOTE.findall((folder / "report.md").read_text(encoding="utf-8").replace("\\", "")):
            yield "suggested target", int(index), float(level)
    for index, layer in enumerate(report):
        (result,) = layer["classes"]
        if result["status"] == "pass":
            yield "fragile pass" if result["fragile"] else "steady pass", index, TARGET
        if result["suggestion"]:
            yield "best target today", index, result["suggestion"]["precision"]
        if found := IN_REMEDY.search(result["message"] or ""):
            yield "suggested target", index, float(found[1])


def red_on_retrains(correlations: tuple[float, ...], layers: int) -> dict[tuple[str, float], list[bool]]:
    """Whether each class of each kind fails, on retrains whose noise is correlated so with the first model's."""
    red = defaultdict(list)
    for run in range(layers):
        rng, setting = np.random.default_rng([SEED, run]), Setting(POSITIVES)
        rows = setting.rows(rng)
        noise = setting.noise(rng, rows)
        given = list(targets(rows, scored(rows, noise, RECALLS)))
        for correlation in correlations * RETRAINS:
            scores = scored(rows, replace(setting, correlation=correlation).retrained(rng, rows, noise), RECALLS)
            for kind, index, level in given:
                result = calibrate(rows.truth[:, index], scores[:, index], precision=level)
                red[kind, correlation].append(not result.passed)
    return red


def failing_halves(file: File, keys: Json) -> int:
    """How many of the 64 half samples fail, when each is calibrated as a file that has its rows twice."""
    units = file.keys.get("groups", np.arange(len(file.truth)))
    bits = np.array([replicate_bits(str(unit)) for unit in units], np.uint64)
    failing = 0
    for half in range(64):
        kept = np.flatnonzero(bits >> np.uint64(half) & np.uint64(1))
        rows = np.tile(kept, 2)
        groups = np.append(2 * units[kept], 2 * units[kept] + 1) if "groups" in file.keys else None
        result = calibrate(file.truth[rows], file.score[rows], folds=units[rows] % 5, groups=groups, **keys)
        failing += any(check != "reading" for check in result.failed)  # these rows are copies on purpose
    return failing


def halves_of_steady_passes(design: Design, keys: Json, runs: int) -> Iterator[int]:
    """For each run that the gate calls a steady pass, how many of its half samples truly fail."""
    for run in range(runs):
        file = design.draw(np.random.default_rng([SEED, run]))
        units = file.keys.get("groups", np.arange(len(file.truth)))
        table = pl.DataFrame({"label": file.truth, "score": file.score, "fold": units % 5, "unit": units})
        columns = {"group" if "groups" in file.keys else "id": "unit"}
        with project() as folder:
            table.write_parquet(folder / "s.parquet")
            (layer,) = gate(folder, {"layers": {"model": {"scores": "s.parquet", "columns": columns, **keys}}})
        if layer["classes"][0]["status"] == "pass" and layer["classes"][0]["fragile"] is False:
            yield failing_halves(file, keys)


def _large_rows(runs: int) -> Iterator[list[str]]:
    shapes = {
        "binormal": binormal(),
        "kNN votes": knn_votes(),
        "label noise": label_noise(),
        "heavy tails": heavy_tails(),
    }
    cases = {name: (files.independent(shape, 3000), {"precision": 0.9}) for name, shape in shapes.items()}
    plain = files.independent(binormal(), 3000)
    cases |= {
        "heavy tails, `strict`": (cases["heavy tails"][0], {"precision": 0.9, "method": "strict"}),
        "`min_recall: 0.79`": (plain, {"precision": 0.9, "min_recall": 0.79}),
        "`recall: 0.99`": (plain, {"recall": 0.99}),
        "`fpr: 0.01`": (plain, {"fpr": 0.01}),
        "`recall: 0.998`": (plain, {"recall": 0.998}),
        "pairs, correlated 0.5": (files.grouped(binormal(), files.equal(10_000, 2), 0.5), {"precision": 0.9}),
    }
    for name, (design, keys) in cases.items():
        failing = np.array(list(halves_of_steady_passes(design, keys, runs)))
        yield [name, str(len(failing)), str((failing > 0).sum()), str((failing > 8).sum())]


def main(runs: int | None = None) -> None:
    correlations = (0.99, 0.9)
    red = red_on_retrains(correlations, runs or LAYERS)
    rows = (
        [kind, str(len(red[kind, 0.9]) // RETRAINS), *(rate_of(red[kind, c]) for c in correlations)] for kind in KINDS
    )
    show("Classes that fail on a retrain, %", ["class", "classes", *(f"correlated {c}" for c in correlations)], rows)
    runs = runs or LARGE_RUNS
    show(f"Large classes, runs of {runs}", ["class", "steady", "some would fail", "truly fragile"], _large_rows(runs))


if __name__ == "__main__":
    main(runs_asked(__doc__))

"""What a run says about how it read a layer, where the reading may surprise."""

from __future__ import annotations

from pytest_shipgate.config.model import Source
from pytest_shipgate.dataset import Scores
from pytest_shipgate.read.samples.align import SampleTable
from pytest_shipgate.read.samples.labels import Labels
from pytest_shipgate.read.table.cells import is_missing
from pytest_shipgate.text import counted, did_you_mean, listed, quoted


def reading_notes(sides: list[SampleTable], labels: Labels, scores: Scores, source: Source) -> list[str]:
    notes = []
    if "correct" in sides[0].roles:
        notes.append("Recall is among the judged detections only: what the model never proposed is not in the file.")
    if len(sides) == 2:
        joined = "by id" if all("id" in side.roles for side in sides) else "by position"
        notes.append(f"The truth comes from {sides[1].table.name}, joined {joined}.")
    if isinstance(source.folds, int) and any("fold" in side.roles for side in sides):
        notes.append(f"The given folds are used, not `folds: {source.folds}`.")
    if source.label_separator and labels.sample is not None:
        classless = sides[0].size - len(set(labels.sample.tolist()))
        notes += [f"{counted(classless, 'row')} with an empty label count as belonging to no class."] * bool(classless)
    if source.positive is not None and scores.names[0] not in labels.coded.values:
        hint = did_you_mean(source.positive, labels.coded.values)
        notes.append(f"No label is {quoted(source.positive)}; they are {listed(labels.coded.values)}.{hint}")
    elif source.positive is not None:
        name = scores.names[0]
        if doubtful := [v for v in labels.coded.values if v != name and (v.lower() == name.lower() or is_missing(v))]:
            notes.append(f"Every label but {quoted(name)} counts as negative, {listed(doubtful)} too.")
    elif scores.layout != "binary" and not set(scores.names) & set(labels.coded.values):
        notes.append(
            f"No label ({listed(labels.coded.values, 3)}) is spelt as a scored class ({listed(scores.names, 3)})."
        )
    return notes

"""The keys that say where a layer's scores are, and what their columns mean."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pytest_shipgate.config import values
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.file_keys import FileSettings
from pytest_shipgate.config.keys import key, names, never, read_keys, reads_other_data, scalar, when, when_set_to

ROLES = ("label", "score", "class", "prediction", "correct", "fold", "id", "group", "count", "weight")
PLACEHOLDER = "{class}"
RANK = "{k}"

# Roles that cannot stand together, and why.
_RIVALS = {
    ("label", "correct"): "both give the truth",
    ("prediction", "score"): "both give the model's output",
    ("prediction", "class"): "both give the predicted class, and `class` is for one that has a score",
    ("count", "weight"): "cannot be combined: counted rows add evidence, and weighted rows do not",
}


def _paths(node: Node) -> tuple[str, ...]:
    if not node.items():
        raise node.error(f"`{node.key}` is an empty list. Name at least one file.")
    return tuple(item.parsed(values.path) for item in node.items())


def _scores(node: Node) -> tuple[str, ...]:
    return () if node.value == "fixture" else _paths(node)


def _class_names(node: Node) -> tuple[str, ...] | str:
    if not isinstance(node.value, list):
        return node.parsed(values.path)
    found = names(node)
    if not found or len(set(found)) < len(found):
        raise node.error("`class_names` must name each class once, in the order of the columns.")
    return found


def _columns(node: Node) -> dict[str, str | tuple[str, ...]]:
    nodes = node.mapping(ROLES)
    columns = {role: value.name() for role, value in nodes.items() if role != "id"}
    for role, name in columns.items():
        if name.count(PLACEHOLDER) > (role in ("label", "score", "prediction")):
            raise nodes[role].error(
                f"{PLACEHOLDER} may stand once in `label`, `score` or `prediction`. Name one column here."
            )
    for (one, other), reason in _RIVALS.items():
        if one in columns and other in columns:
            raise node.error(f"`{one}` and `{other}` {reason}. Keep one.")
    if "correct" in columns and "class" not in columns:
        raise node.error("`correct` needs `class`, the column of predicted classes. For one class, use `label`.")
    if "class" in columns and PLACEHOLDER in columns.get("score", ""):
        raise node.error("with `class`, each row has one score. Name that column in `score`, without a pattern.")
    numbered = {role: name.count(RANK) for role, name in columns.items() if RANK in name}
    if numbered and (numbered != {"class": 1, "score": 1} or "correct" in columns):
        raise node.error(
            f'{RANK} stands once in both `class` and `score`, as in "top_{RANK}" and "conf_{RANK}", '
            "and the truth is a `label`."
        )
    return {role: columns[role] if role in columns else _id(value) for role, value in nodes.items()}


def _id(node: Node) -> str | tuple[str, ...]:
    found = names(node)
    if not found or len(set(found)) < len(found) or any(PLACEHOLDER in name for name in found):
        raise node.error("`id` takes a column, or a list of columns that together name a sample, each once.")
    return found[0] if len(found) == 1 else found


def _where(node: Node) -> dict[str, str]:
    return {column: value.name() for column, value in node.mapping().items()}


def _slice_columns(node: Node) -> tuple[str, ...]:
    """As a mapping, it also gives each column's limits, which are not about reading."""
    return tuple(node.value if isinstance(node.value, dict) else dict.fromkeys(names(node)))


def _lost_slices(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    return [f"no longer sliced by {name}" for name in old if name not in new]


@dataclass(frozen=True)
class Source(FileSettings):
    """Paths are as typed, relative to `folder`."""

    scores: tuple[str, ...] = key((), _scores, reads_other_data)  # empty when a test feeds the layer
    truth: tuple[str, ...] = key((), _paths, reads_other_data)
    columns: Mapping[str, str | tuple[str, ...]] = key({}, _columns, reads_other_data)  # only `id` may be several
    where: Mapping[str, str] = key({}, _where, reads_other_data)
    positive: str | None = key(None, Node.name, reads_other_data)
    class_names: tuple[str, ...] | str | None = key(None, _class_names, reads_other_data)
    label_separator: str | None = key(None, Node.text, reads_other_data)
    folds: int | str | None = key(None, scalar(values.folds), never)
    slices: tuple[str, ...] = key((), _slice_columns, _lost_slices)
    blank_labels: str | None = key(None, scalar(values.choice("error", "skip")), when_set_to("skip"))
    blank_scores: str = key("error", scalar(values.choice("error", "unscored")), when_set_to("unscored"))
    unlabelled: tuple[str, ...] = key((), names, reads_other_data)
    sampled_by: Literal["label", "score"] | None = key(None, scalar(values.choice("label", "score")), when(operator.ne))
    independent_rows: bool = key(False, scalar(values.flag), when(operator.lt))
    lower_is_better: bool = key(False, scalar(values.flag), reads_other_data)
    weighs: bool = True  # false leaves out the weights that a test feeds

    def unweighted(self) -> Source:
        return replace(self, columns={k: v for k, v in self.columns.items() if k != "weight"}, weighs=False)

    @property
    def fold_count(self) -> int:
        """How many folds to make, where none are given."""
        return self.folds if isinstance(self.folds, int) else 5


_ABOUT_FILES = ("truth", "columns", "where", "sheet", "header", "truth_header", "separator")
# Those that `calibrate` and `evaluate` take too.
ARRAY_KEYS = ("blank_labels", "blank_scores", "unlabelled", "sampled_by", "independent_rows", "lower_is_better")


def read_source(keys: dict[str, Node], folder: Path) -> Source:
    source = Source(folder, **read_keys(Source, keys))
    if not source.scores:
        for name in (*_ABOUT_FILES, *(["folds"] if source.folds == "files" else [])):
            if name in keys:
                raise keys[name].error(f"`{name}` here is about files, and a test feeds this layer. Remove it.")
    if source.folds == "files" and "fold" in source.columns:
        raise keys["folds"].error("`folds: files` and a `fold` column both give the folds. Keep one.")
    if source.truth and "correct" in source.columns:
        raise keys["truth"].error("`truth` and a `correct` column both give the truth. Keep one.")
    if source.lower_is_better and "prediction" in source.columns:
        raise keys["lower_is_better"].error("`lower_is_better` is about scores, and `prediction` has none. Remove it.")
    return source

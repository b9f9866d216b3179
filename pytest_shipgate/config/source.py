"""The keys of a layer that say where its scores are, and what their columns mean."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pytest_shipgate.config import keys
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import (
    choice,
    key,
    never,
    read_names,
    reads_other_data,
    scalar,
    when,
    when_set_to,
)
from pytest_shipgate.functions import split_function

ROLES = (
    "label",
    "score",
    "class",
    "prediction",
    "correct",
    "fold",
    "id",
    "truth_id",
    "group",
    "count",
    "weight",
    "time",
)
PLACEHOLDER = "{class}"
RANK = "{k}"
# The keys of `Source` that `calibrate` and `evaluate` take too.
ARRAY_KEYS = ("blank_labels", "blank_scores", "unlabelled", "sampled_by", "independent_rows", "lower_is_better")

# Roles that cannot stand together, and why.
_EXCLUSIVE_ROLES = {
    ("label", "correct"): "both give the truth",
    ("prediction", "score"): "both give the model's output",
    ("prediction", "class"): "both give the predicted class, and `class` is for one that has a score",
    ("count", "weight"): "cannot be combined: counted rows add evidence, and weighted rows do not",
}


def _read_header(node: Node) -> tuple[str, ...]:
    """Read the column names of a file that has no header."""
    if not isinstance(node.value, list):
        raise node.error(f"`{node.key}` takes the names of a file's columns, in order, such as [id, label, score].")
    found = read_names(node)
    if not found or len(set(found)) < len(found):
        raise node.error(f"`{node.key}` must name each column once, in order.")
    return found


def _read_paths(node: Node) -> tuple[str, ...]:
    """Read one path or a list of paths."""
    if not node.items():
        raise node.error(f"`{node.key}` is an empty list. Name at least one file.")
    return tuple(item.parsed(keys.parse_path) for item in node.items())


def _read_scores(node: Node) -> tuple[str, ...]:
    """Read the paths of the score files. The word `fixture` gives none."""
    return () if node.value == "fixture" else _read_paths(node)


def _read_class_names(node: Node) -> tuple[str, ...] | str:
    """Read a list of class names, or the path of a file that holds them."""
    if not isinstance(node.value, list):
        return node.parsed(keys.parse_path)
    found = read_names(node)
    if not found or len(set(found)) < len(found):
        raise node.error("`class_names` must name each class once, in the order of the columns.")
    return found


def _read_columns(node: Node) -> dict[str, str | tuple[str, ...]]:
    """Read which column has which role, and refuse roles that contradict each other."""
    nodes = node.mapping(ROLES)
    columns = {role: value.name() for role, value in nodes.items() if role not in ("id", "truth_id")}
    for role, name in columns.items():
        allowed = 1 if role in ("label", "score", "prediction") else 0
        if name.count(PLACEHOLDER) > allowed:
            raise nodes[role].error(
                f"{PLACEHOLDER} may stand once in `label`, `score` or `prediction`. Name one column here."
            )
    for (one, other), reason in _EXCLUSIVE_ROLES.items():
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
    return {role: columns[role] if role in columns else _read_id(value) for role, value in nodes.items()}


def _read_id(node: Node) -> str | tuple[str, ...]:
    """Read the column, or the columns, that identify a sample."""
    found = read_names(node)
    if not found or len(set(found)) < len(found) or any(PLACEHOLDER in name for name in found):
        raise node.error(f"`{node.key}` takes a column, or a list of columns that together name a sample, each once.")
    return found[0] if len(found) == 1 else found


def _read_positive(node: Node) -> str | tuple[str, ...]:
    """Read the label, or the labels, that count as positive."""
    if not (found := tuple(dict.fromkeys(read_names(node)))):
        raise node.error("`positive` is an empty list. Name at least one label, or remove the key.")
    return found[0] if len(found) == 1 else found


def _read_where(node: Node) -> dict[str, str]:
    """Read the value that each named column must have."""
    return {column: value.name() for column, value in node.mapping().items()}


def _read_slice_columns(node: Node) -> tuple[str, ...]:
    """Read the names of the columns to slice by. Their limits are read with the layer."""
    return tuple(node.value if isinstance(node.value, dict) else dict.fromkeys(read_names(node)))


def _review_slices(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    """List the columns that are no longer sliced by."""
    return [f"no longer sliced by {name}" for name in old if name not in new]


@dataclass(frozen=True)
class FileSettings:
    """The keys that say how a file becomes a table."""

    folder: Path = Path()  # what paths are relative to
    encoding: str | None = key(
        "The encoding of text files, when it is not UTF-8.", None, scalar(keys.parse_encoding), never
    )
    sheet: str | None = key("The sheet of a workbook, when several hold scores.", None, Node.text, reads_other_data)
    header: tuple[str, ...] = key("The column names of a score file that has none.", (), _read_header, reads_other_data)
    truth_header: tuple[str, ...] = key(
        "The column names of a truth file that has none.", (), _read_header, reads_other_data
    )
    separator: str | None = key(
        "What separates the cells of a text file: tab, space or one character.",
        None,
        scalar(keys.parse_separator),
        reads_other_data,
    )


@dataclass(frozen=True)
class Source(FileSettings):
    """The keys that say where a layer's rows are and how to read them. Paths are relative to `folder`."""

    scores: tuple[str, ...] = key(
        "A file, glob, folder, FILE.py::FUNCTION or list of them, or the word fixture.",
        (),
        _read_scores,
        reads_other_data,
    )  # empty when a test feeds the layer
    truth: tuple[str, ...] = key("A separate source of the true labels.", (), _read_paths, reads_other_data)
    columns: Mapping[str, str | tuple[str, ...]] = key(
        "Which column has which role.", {}, _read_columns, reads_other_data
    )  # an id may be several
    where: Mapping[str, str] = key("Keeps only the rows with these values.", {}, _read_where, reads_other_data)
    positive: str | tuple[str, ...] | None = key(
        "The label, or the labels, that a single score column scores.", None, _read_positive, reads_other_data
    )
    class_names: tuple[str, ...] | str | None = key(
        "The classes in the order of the columns, or a text file that lists them.",
        None,
        _read_class_names,
        reads_other_data,
    )
    label_separator: str | None = key("What splits a cell into several labels.", None, Node.text, reads_other_data)
    folds: int | str | None = key(
        "How many folds to make, or files to make each file a fold.", None, scalar(keys.parse_folds), never
    )
    slices: tuple[str, ...] = key(
        "Columns whose values are each held to the goal.", (), _read_slice_columns, _review_slices
    )
    blank_labels: Literal["error", "skip", "negative"] | None = key(
        "What a blank label means.", None, scalar(choice("error", "skip", "negative")), when_set_to("skip", "negative")
    )
    blank_scores: Literal["error", "unscored", "skip"] = key(
        "What a blank score means.",
        "error",
        scalar(choice("error", "unscored", "skip")),
        when_set_to("unscored", "skip"),
    )
    unlabelled: tuple[str, ...] = key(
        "Label values that mean that the label is not known.", (), read_names, reads_other_data
    )
    sampled_by: Literal["label", "score"] | None = key(
        "What decided a row's chance of being labelled.", None, scalar(choice("label", "score")), when(operator.ne)
    )
    independent_rows: bool = key(
        "Whether groups only keep folds apart, and their rows are independent.",
        False,
        scalar(keys.parse_flag),
        when(operator.lt),
    )
    lower_is_better: bool = key("Whether the scores are distances.", False, scalar(keys.parse_flag), reads_other_data)
    weighs: bool = True  # false leaves out the weights that a test feeds
    timed: bool = True  # false leaves out the times that a test feeds

    def unweighted(self) -> Source:
        """Return the same source without its weights."""
        return replace(self, columns={k: v for k, v in self.columns.items() if k != "weight"}, weighs=False)

    def untimed(self) -> Source:
        """Return the same source without its times."""
        return replace(self, columns={k: v for k, v in self.columns.items() if k != "time"}, timed=False)

    @property
    def positives(self) -> tuple[str, ...]:
        """The labels that `positive` lists. The first names the class."""
        return (self.positive,) if isinstance(self.positive, str) else self.positive or ()

    @property
    def calls_a_function(self) -> bool:
        """Whether a function of the user's gives some of the rows."""
        return any(split_function(name)[1] for name in (*self.scores, *self.truth))

    @property
    def fold_count(self) -> int:
        """How many folds to make, where none are given."""
        return self.folds if isinstance(self.folds, int) else 5

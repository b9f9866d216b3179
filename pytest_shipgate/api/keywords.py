"""Keyword arguments as a layer's settings. They go through the config's own readers, so both accept the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import keys_of, read_keys
from pytest_shipgate.config.model import Layer
from pytest_shipgate.config.parse import refuse_contradictions
from pytest_shipgate.config.source import ARRAY_KEYS, Source
from pytest_shipgate.config.target import Target, goal_problem, read_target
from pytest_shipgate.errors import ConfigError, ShipgateError
from pytest_shipgate.stats.goals import RATES
from pytest_shipgate.text import did_you_mean, quoted

_KEYS = (*keys_of(Target), *ARRAY_KEYS, "floor", "decide")
_SCORES = ("threshold", "shipped_threshold", "floor")
_NO_PLACE = ":0: "  # how an error starts, for a node that is in no file


def layer_of(keywords: Mapping[str, Any], hard_labels: bool, positive: object = None) -> Layer:
    for name in keywords.keys() - _KEYS:
        hint = did_you_mean(name, [*_KEYS, "folds", "groups", "weights", "ids", "predictions"])
        raise ShipgateError(f"There is no argument {quoted(name)}.{hint}")
    unset = (*RATES, "sampled_by", "unlabelled")
    nodes = {name: _node(name, value) for name, value in keywords.items() if not (value is None and name in unset)}
    try:
        source = Source(positive=None if positive is None else str(positive), **read_keys(Source, nodes))
        layer = Layer("", read_target(nodes, Target(), hard_labels), source, **read_keys(Layer, nodes))
        refuse_contradictions(layer, nodes, hard_labels)
    except ConfigError as error:
        raise ShipgateError(str(error).removeprefix(_NO_PLACE)) from None
    if problem := goal_problem(layer.target, hard_labels):
        raise ShipgateError(f"The call {problem}.")
    return layer


def _node(name: str, value: object) -> Node:
    if name == "unlabelled" and isinstance(value, Iterable) and not isinstance(value, str):
        return Node([Node(str(item), name, "", 0) for item in value], name, "", 0)
    if name in _SCORES and isinstance(value, np.floating | np.ndarray):
        value = value.tolist()  # a float32 prints as a shorter decimal, which may lie over it
    return Node(str(value), name, "", 0)

"""The `shipgate` fixture: a test hands over scores that it computed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pytest

from pytest_shipgate.api.calls import model_output
from pytest_shipgate.api.evaluation import Evaluation
from pytest_shipgate.read.arrays import Arrays
from pytest_shipgate.results import LayerResult
from pytest_shipgate.runner.cases import Case, layer_cases, named_figures
from pytest_shipgate.runner.feeding import Feeding
from pytest_shipgate.runner.folding import how_many_whole
from pytest_shipgate.runner.junit import figures_go_on_suite
from pytest_shipgate.runner.ledger import FED, FED_TWICE
from pytest_shipgate.runner.state import WAIVED
from pytest_shipgate.text import printable

_FEEDING = pytest.StashKey[Feeding]()


class Shipgate:
    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request, self._item = request, request.node
        self._feeding = request.config.stash.setdefault(_FEEDING, Feeding(request.config))
        self._feeding.begin_test()

    def check(
        self,
        layer: str,
        y_true: Any,
        y_scores: Any = None,
        *,
        predictions: Any = None,
        classes: Any = None,
        folds: Any = None,
        groups: Any = None,
        weights: Any = None,
        ids: Any = None,
        slices: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Judge a layer by its targets in shipgate.yaml, and fail the test if a class fails, or the layer as a whole.

        The other arguments are those of `evaluate`, and so is the result.
        """
        settings = self._feeding.layer(str(layer))
        output, hard_labels = model_output(y_scores, predictions)
        arrays = Arrays(y_true, output, classes, folds, groups, ids, slices, weights=weights, predictions=hard_labels)
        outcome, evaluation = self._feeding.judge(settings, arrays)
        if self._feeding.gated:
            self._hand_to_gate(outcome)
        self._record_figures(outcome)
        cases = layer_cases(outcome, with_figures=False)
        failed = [case for case in cases if case.failure and not case.waived]
        if failed or evaluation is None:
            raise _failure(failed)
        if waived := [case.waived for case in cases if case.waived]:
            self._item.stash.setdefault(WAIVED, []).extend(waived)
        return evaluation

    def _hand_to_gate(self, outcome: LayerResult) -> None:
        self._item.stash.setdefault(FED, []).append(outcome)
        if outcome.name in self._feeding.seen:
            pytest.fail(printable(f"{outcome.name}: {FED_TWICE}"), pytrace=False)
        self._feeding.seen.add(outcome.name)

    def _record_figures(self, outcome: LayerResult) -> None:
        if not figures_go_on_suite(self._item.config):
            self._item.user_properties += named_figures(outcome)
        elif not self._feeding.gated:  # a gated run adds them at its end, which also works under xdist
            record = self._request.getfixturevalue("record_testsuite_property")
            for name, value in named_figures(outcome):
                record(name, value)


def _failure(failed: list[Case]) -> BaseException:
    """It has every message, and a brief form for a terminal on which the gate's section lists all classes."""
    messages = [case.failure for case in sorted(failed, key=lambda case: -case.urgency)]
    failure = pytest.fail.Exception("\n\n".join(messages), pytrace=False)
    if (shown := how_many_whole(messages)) < len(messages):
        rest = f"{len(messages) - shown:,} more classes fail. They are below, and -v shows them whole."
        vars(failure)["shipgate_brief"] = "\n\n".join([*messages[:shown], rest])
    return failure

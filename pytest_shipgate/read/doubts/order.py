"""The signs that are looked for, in the order that they are said."""

from __future__ import annotations

from pytest_shipgate.config.source import Source
from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.read.doubts.columns import (
    counted_rows_as_samples,
    folds_as_groups,
    one_class_score_as_top_confidence,
    row_number_as_score,
    top_confidence_as_binary,
)
from pytest_shipgate.read.doubts.labels import (
    empty_labels_as_unknown,
    joined_labels,
    marker_as_class,
    no_label_is_scored,
)
from pytest_shipgate.read.doubts.repeated import copied_file, repeated_runs, several_opinions
from pytest_shipgate.read.doubts.too_good import prediction_as_truth
from pytest_shipgate.read.doubts.unjoined import unjoined_rows
from pytest_shipgate.read.samples.sample_table import SampleTable


def find_doubts(data: Dataset, sides: list[SampleTable], unused: list[str], source: Source) -> list[Doubt]:
    """`unused` are the columns of the score table that have no part."""
    found = (
        row_number_as_score(data, sides[0]),
        folds_as_groups(data, sides),
        no_label_is_scored(data, sides[0], unused),
        marker_as_class(data),
        None if source.label_separator else joined_labels(data, sides[-1]),
        empty_labels_as_unknown(data) if source.label_separator else None,
        counted_rows_as_samples(data, sides[0], unused),
        top_confidence_as_binary(data, sides, unused),
        one_class_score_as_top_confidence(data, sides[0]),
        None if "id" in source.columns else unjoined_rows(data, sides[0], unused),
        copied_file(sides[0]),
        repeated_runs(data, sides[0], unused),
        several_opinions(sides),
        prediction_as_truth(data, sides),
    )
    return [doubt for doubt in found if doubt]

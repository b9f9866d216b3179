"""Signs that a config reads its files wrongly. Each check returns a `Doubt` or None, and never changes the reading.

A doubt that `flatters` a rate fails the check `reading`. The others are warnings: either the figures can only look
worse than they are, or sound files show the same sign.
"""

from __future__ import annotations

import math
import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.config.settings import Source
from pytest_shipgate.dataset import ALL_RATES, Coded, Dataset, Doubt, Excerpt
from pytest_shipgate.errors import DataError
from pytest_shipgate.read.cells import are_flags, are_indexes, flag_of
from pytest_shipgate.read.columns import (
    ENOUGH_ROWS,
    find_label_separator,
    has_fractions,
    holds_classes,
    is_thresholded_score,
    look_like_folds,
    looks_like_row_numbers,
    named_as_truth,
    named_like,
    plain_columns,
    separation_margin,
)
from pytest_shipgate.read.design import BLANK_LABELS
from pytest_shipgate.read.files import is_unnamed
from pytest_shipgate.read.join import id_as_yaml
from pytest_shipgate.read.repeats import find_repeats, label_sets
from pytest_shipgate.read.roles import SampleTable, label_candidates
from pytest_shipgate.read.scores import describe_ranked_columns, suggest_ranked_columns
from pytest_shipgate.read.tables import Table
from pytest_shipgate.stats.arrays import Bools, Floats, Ints
from pytest_shipgate.stats.goals import FPR
from pytest_shipgate.text import counted, listed, quoted

_FIRST_LOOK, _LAST_LOOK = 2**12, 2**21  # how many scores are checked first, and at most
_CLEAR_GAP = 0.05  # of the range of the scores
_CROWD = 60  # scores near a cut, which no real model gets all right
_MOST_RANKS = 100
_MOST_COLUMNS = 30  # that are tried as an id
_MOST_PAIRED = 8  # columns that are tried in pairs
_MOST_READ = 6  # columns that are read whole
_UNREADABLE = -2  # in place of a count of repeats
_FIRST_ROWS = 1000  # these rule out most columns and shapes
_ADD_AN_ID = "Add a column `id` that names each row's sample."


def find_doubts(data: Dataset, tables: list[SampleTable], unused: list[str], source: Source) -> list[Doubt]:
    """Return every doubt about how a layer was read, in the order that they are shown.

    `unused` are the columns of the score table that have no role.
    """
    found = (
        _row_number_as_score(data, tables[0]),
        _folds_as_groups(data, tables),
        _no_label_is_scored(data, tables[0], unused),
        _marker_as_class(data),
        _other_spellings(data),
        None if source.label_separator else _joined_labels(data, tables[-1]),
        _empty_labels_as_unknown(data) if source.label_separator else None,
        _counted_rows_as_samples(data, tables[0], unused),
        _top_confidence_as_binary(data, tables, unused),
        _one_class_score_as_top_confidence(data, tables[0]),
        None if "id" in source.columns else _unjoined_rows(data, tables[0], unused),
        find_repeats(data, tables[0], unused),
        _several_opinions(tables),
        _prediction_as_truth(data, tables),
    )
    return [doubt for doubt in found if doubt]


def _row_number_as_score(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt a score column that looks like a row number."""
    column = data.roles.get("score", "")
    if column not in sample_table.table.schema or not looks_like_row_numbers(sample_table.table, column):
        return None
    return Doubt(
        f"The score {quoted(column)} looks like a row number, which says only how the file is sorted. "
        "Name the model's score with `columns: {score: NAME}`.",
        flatters=ALL_RATES if named_like("sample", column) or is_unnamed(column) else (),  # a rank is a sound score
    )


def _folds_as_groups(data: Dataset, tables: list[SampleTable]) -> Doubt | None:
    """Doubt a group column that looks like the model's own folds."""
    if data.samples.folds_given or (sample_table := next((s for s in tables if "group" in s.roles), None)) is None:
        return None
    column = sample_table.roles["group"]
    first = sample_table.table.sample(column).unique().to_list()
    if not (look_like_folds(column, first) or look_like_folds("", first * 2)):
        return None
    return Doubt(
        f"The groups in {quoted(column)} look like the model's own folds, and were dealt into other folds. "
        f"Keep them with `columns: {{fold: {quoted(column)}}}` in place of `group`.",
    )


def _counted_rows_as_samples(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a table that looks grouped and counted, and whose counts are not used.

    Such a table has no other column left. Its scores repeat, and its rows do not.
    """
    if (
        len(unused) != 1
        or len(data.scores.columns) != 1
        or sample_table.id_columns
        or data.roles.keys() & {"count", "weight"}
    ):
        return None
    table, column, score = sample_table.table, unused[0], data.scores.columns[0]
    if not (named_like("count", column) and table.is_numeric(column)) or has_fractions(table, column):
        return None
    rows = pl.DataFrame(table.fetch(plain_columns(table, (name for name in table.schema if name != column))))
    if score not in rows.columns or 4 * rows[score].n_unique() > 3 * len(rows) or rows.n_unique() < len(rows):
        return None
    return Doubt(
        f"{quoted(column)} seems to say how many rows each row stands for, and is not used, so common rows count "
        f"as little as rare ones. Name it with `columns: {{count: {quoted(column)}}}`, and count each fold apart.",
        flatters=ALL_RATES,
    )


def _top_confidence_as_binary(data: Dataset, tables: list[SampleTable], unused: list[str]) -> Doubt | None:
    """Doubt a binary file's score that looks like the confidence of whichever class was predicted."""
    table, truth, label, score = tables[0].table, tables[-1].table, tables[-1].roles.get("label", ""), data.scores.shown
    if data.scores.layout != "binary" or data.hard_labels or label not in plain_columns(truth, truth.schema):
        return None
    labels, others = truth.coded(label).values, plain_columns(table, unused)[:200]
    if not others or _least_top_score(data.scores.excerpt(_FIRST_LOOK).score, len(labels)) is None:
        return None
    if not (others := [column for column in others if holds_classes(table, column, labels)]):
        return None
    every = data.scores.excerpt(table.height).score
    others = [column for column in others if not is_thresholded_score(table.coded(column), every)]
    if not others or (least := _least_top_score(every, len(labels))) is None:
        return None
    predicted = [column for column in others if named_like("prediction", column)]
    return Doubt(
        f"The score {quoted(score)} is never under {least:.2g}, and {listed(predicted or others, 3)} also "
        "holds classes, so it is probably the confidence of the predicted class, whichever that is. Name the column of "
        "predictions with `columns: {class: NAME}`, and the truth as the `label`.",
    )


def _least_top_score(scores: Floats, classes: int) -> float | None:
    """Return 1/k, the least probability that the likeliest of k classes can have, if no score is under it."""
    scores = scores[scores > -np.inf]
    if len(scores) < ENOUGH_ROWS or classes < 2:
        return None
    certainty = 1 if scores.max() <= 1 else 100
    return certainty / classes if certainty / classes <= scores.min() and scores.max() <= certainty else None


def _one_class_score_as_top_confidence(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt a `class` column that is only the score cut at a threshold."""
    if not sample_table.is_long or sample_table.owner is not None or len(data.scores.names) != 2:
        return None
    first = data.scores.excerpt(_LAST_LOOK)
    if not is_thresholded_score(Coded(first.code, data.scores.names), first.score):
        return None
    return Doubt(
        f"The class in {quoted(sample_table.roles['class'])} is only {quoted(data.scores.shown)} cut in two, so that "
        "is one class's score on every row, and not the confidence of each row's class. "
        "Remove `class` from `columns`.",
    )


def _no_label_is_scored(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a layer in which no label is spelt as a scored class."""
    labels, names = data.truth.names, data.scores.names
    if data.scores.layout == "binary" or set(labels) & set(names):
        return None
    problem = f"No label ({listed(labels, 3)}) is spelt as a scored class ({listed(names, 3)})."
    if fix := suggest_ranked_columns(sample_table.table, [*unused, *data.scores.columns], labels):
        return Doubt(f"{problem} {describe_ranked_columns(fix)}")
    paths = [f"{data.scores.shown}.{name}" for name in names if named_like("score", name)]
    if paths and data.scores.layout == "long" and "class" not in sample_table.roles:
        remedy = f"If the score is one of these fields, name its path with `columns: {{score: PATH}}`: {listed(paths)}."
        return Doubt(f"{problem} {remedy}")
    if not labels or not are_indexes(labels, len(names)):
        return Doubt(f"{problem} Spell them alike, or name other `columns`.")
    remedy = "If the labels are the classes' numbers, list the classes in that order under `class_names`."
    return Doubt(f"{problem} {remedy}")


def _marker_as_class(data: Dataset) -> Doubt | None:
    """Doubt a label such as -100, with which training code marks rows to skip."""
    names = data.scores.names
    unscored = data.classes[len(names) :]
    markers = [name for name in unscored if re.fullmatch("-[0-9]+", name)]
    if len(markers) != 1 or len(data.truth.names) < 3:
        return None
    faint = len(markers[0]) < 3  # -1 as often means none of the classes, and those rows must stay
    return Doubt(
        f"The label {markers[0]} has no scores, and its rows count as negatives of every class, even if it is ignored. "
        f"If it means not known, leave them out with `unlabelled: [{markers[0]}]`.",
        faint=faint,
        flatters=() if faint else [FPR],
    )


def _other_spellings(data: Dataset) -> Doubt | None:
    """Doubt labels that differ from a scored class only in letter case or spaces, as `Spam` does from `spam`."""
    spellings: dict[str, list[str]] = {}
    for label in dict.fromkeys([*data.scores.names, *data.truth.names]):
        spellings.setdefault("".join(label.casefold().split()), []).append(label)
    letters = sum(len(label) == 1 and label.isalpha() for label in data.truth.names)
    alike = [names for key, names in spellings.items() if len(names) > 1 and not (len(key) == 1 and letters >= 10)]
    if not alike:  # an alphabet's classes differ by case
        return None
    scored = set(data.scores.names)
    if data.hard_labels:  # where every label is a class, whether it is ever predicted or not
        scored = {data.scores.names[code] for code in np.unique(data.scores.excerpt(_LAST_LOOK).code)}
    for names in alike:
        labels = [name for name in names if len(data.truth.positives(name))]
        name = next((label for label in labels if label in scored), None)
        if name is None or not (others := [label for label in labels if label not in scored]):
            continue
        rows = sum(len(data.truth.positives(label)) for label in others)
        remedy = "Spell them alike in the `label` column, or leave them out with `unlabelled`."
        if data.scores.layout == "binary":
            remedy = f"Spell them alike, or list them all: `positive: [{listed([name, *others])}]`."
        return Doubt(
            f"Only letter case or spaces part {listed(others, 5)} ({counted(rows, 'row')}) from the class "
            f"{quoted(name)}. Such rows count as its negatives, so its misses among them vanish. {remedy}",
            flatters=ALL_RATES,
        )
    return None


def _joined_labels(data: Dataset, sample_table: SampleTable) -> Doubt | None:
    """Doubt labels such as `owl|frog`, which may list several classes."""
    if (column := sample_table.roles.get("label", "")) not in plain_columns(
        sample_table.table, sample_table.table.schema
    ):
        return None
    if sample_table.table.schema[column].is_integer():  # it holds no separator, and need not be read again
        return None
    labels = sample_table.table.coded(column).values
    if set(data.truth.names).isdisjoint(labels) and data.scores.layout != "binary":
        return None  # they were read as lists
    if (separator := find_label_separator(labels, () if data.hard_labels else data.scores.names)) is None:
        return None
    joined, scored = [label for label in labels if separator in label], set(data.scores.names)
    hides_positives = any(part.strip() in scored for label in set(joined) - scored for part in label.split(separator))
    return Doubt(
        f"A label such as {quoted(joined[0])} is taken whole, so its rows "
        f"are negatives of the classes in it. If it lists several, set `label_separator: {quoted(separator)}`.",
        flatters=ALL_RATES if hides_positives else (),
    )


def _empty_labels_as_unknown(data: Dataset) -> Doubt | None:
    """Doubt skipping empty lists of labels, which may be the negatives."""
    if not (rows := data.left_out.get(BLANK_LABELS)):
        return None
    return Doubt(
        f"`blank_labels: skip` left out {counted(rows, 'row')} with an empty label. If that means no class, they are "
        "the negatives, and precision is too high without them. Then remove the key, or give them a label to `ignore`.",
        faint=True,
    )


def _prediction_as_truth(data: Dataset, tables: list[SampleTable]) -> Doubt | None:
    """Doubt labels that are the model's own predictions, and so pass any target.

    A model may also be perfect on a small file. So labels that follow exactly from the scores fail only with a second
    sign: the column's name, another column that could be the truth, or scores that crowd up to the cut.
    """
    sample_table = tables[-1]
    if "label" not in sample_table.roles:
        return None
    label, perfect = sample_table.roles["label"], _find_perfect(data)
    named = named_like("own prediction", label) and not named_like("truth", label)
    if perfect is None and not named:
        return None
    rivals = _other_truth_columns(data, sample_table)
    likely = [] if named_as_truth(label) else [c for c in rivals if _is_the_likelier_truth(sample_table, c)]
    if perfect is None:
        if not (likely := list(filter(named_as_truth, likely))):
            return None
        seen = f"The label {quoted(label)} is named like a prediction"
    else:
        extent = "" if perfect.samples == len(data.samples.population) else f" on the first {perfect.samples:,} rows"
        seen = f"The label {quoted(label)} follows exactly from {quoted(data.scores.shown)}{extent}"
        if perfect.crowded:
            seen += ", even where the scores are close"
    if likely:
        seen += f", and {listed(likely, 3)} could be the truth"
    flatters = named or bool(likely) or (perfect is not None and perfect.crowded)
    # A prediction leaves scores close to the cut on both sides, and is written after the scores that it came from.
    clear = perfect is not None and perfect.margin >= _CLEAR_GAP and not rivals and _placed_as_truth(data, sample_table)
    return Doubt(
        f"{seen}, so it may be the model's own prediction, which passes any target. Unless the model is perfect, name "
        "the true class with `columns: {label: NAME}` or a `truth` file.",
        settled_by=() if flatters else ["columns.label", "truth"],
        faint=clear and not flatters,
        flatters=ALL_RATES if flatters else (),
    )


def _other_truth_columns(data: Dataset, sample_table: SampleTable) -> list[str]:
    """Return the other columns that may hold the truth."""
    table, label = sample_table.table, sample_table.roles["label"]
    if label not in table.schema or table.schema[label].is_nested():
        return []
    others = label_candidates(table, {*sample_table.roles.values(), *sample_table.id_columns, *data.scores.columns})
    values = table.coded(label).values

    def is_alike(column: str) -> bool:
        both_flags = len(values) == 2 and are_flags(table.sample(column).unique())
        return both_flags or named_as_truth(column) or holds_classes(table, column, values)

    return list(filter(is_alike, plain_columns(table, others)))


def _is_the_likelier_truth(sample_table: SampleTable, column: str) -> bool:
    """Whether a column goes with the label as the truth goes with a prediction: closely, but not on every row.

    One that is named as the truth need not go closely, since the model may be poor.
    """
    table = sample_table.table
    ours, theirs = table.coded(sample_table.roles["label"]), table.coded(column, lambda _: None)
    pairs = pl.DataFrame({"ours": ours.codes, "theirs": theirs.codes})
    if pairs.n_unique() == pairs["theirs"].n_unique():  # it implies the label, so the model is right by it too
        return False
    if named_as_truth(column):
        return True
    if named_like("run", column):  # as `old_model` is
        return False
    meaning = [
        np.array([str(value.lower() if (flag := flag_of(value)) is None else flag) for value in coded.values])
        for coded in (ours, theirs)
    ]
    names, code = np.unique(np.concatenate(meaning), return_inverse=True)
    label, other = code[ours.codes], code[len(ours.values) :][theirs.codes]
    chance = np.bincount(label, minlength=len(names)) @ np.bincount(other, minlength=len(names)) / table.height**2
    return bool((label == other).mean() - chance > max(0.3, 3 / math.sqrt(table.height)) * (1 - chance))


def _placed_as_truth(data: Dataset, sample_table: SampleTable) -> bool:
    """Whether the label column stands before the scores, or is plainly named as the truth."""
    label, scores = sample_table.roles["label"], set(data.scores.columns)
    first = next((column for column in sample_table.table.schema if column == label or column in scores), label)
    return first == label or (named_as_truth(label) and label.lower() != "target")  # as submissions call theirs


class _Perfect(NamedTuple):
    """How labels follow from the scores without one error."""

    margin: float  # as a share of the scores' range
    samples: int  # that were checked
    crowded: bool  # whether scores lie as densely at the cut as further from it


def _find_perfect(data: Dataset) -> _Perfect | None:
    """Check whether a threshold per class, or each row's top score, gives exactly the labels.

    Ever more samples are read, and the first error ends the search.
    """
    samples, classes = len(data.samples.population.fold), len(data.scores.names)
    width = max(min(classes, 8) if data.sparse else classes, 1)
    # Each look reads the start of the file again, so a large file gets a larger first one.
    size = max(_FIRST_LOOK // width, 8, min(samples // 128, _LAST_LOOK // 16 // width))
    scored_as = _class_of_label(data)
    last = min(samples, math.ceil(_LAST_LOOK / width))
    if data.scores.glimpse and _has_errors(data, _drop_unscored(data.scores.glimpse(last)), last, scored_as):
        return None
    while True:
        size = min(size, last)
        first = _drop_unscored(data.scores.excerpt(size))
        true = are_positives(data, first, scored_as)
        owner, labels = data.truth.classes_of(np.arange(size))
        positives = int((scored_as[labels] >= 0).sum())
        one_each = data.scores.layout != "binary" and size == positives and np.array_equal(owner, np.arange(size))
        gaps = [separation_margin(first.sample, size, first.score, true)] if one_each else []
        if classes <= 2 or not one_each:  # one of many classes is picked by rank, and not by thresholds
            gaps.append(separation_margin(first.code, classes, first.score, true))
        margin = max((found for found in gaps if found is not None), default=None)
        if margin is None or true.sum() < positives:
            return None
        if size == last:
            enough = size >= ENOUGH_ROWS and min(positives, size * classes - positives) >= ENOUGH_ROWS // 4
            if not enough:
                return None
            span = float(np.ptp(first.score.astype(float))) or 1
            by_rank = one_each and gaps[0] is not None
            leads = _leads(first, true, size) if by_rank else _distances_to_cuts(first, true, classes)
            crowded = _is_crowded(leads / span, both_sides=not by_rank) and not _are_ranks(first.score[first.code == 0])
            return _Perfect(margin / span, size, crowded)
        size *= 4


def _are_ranks(scores: Floats) -> bool:
    """Whether scores are evenly spaced, as ranks are. Those leave no gap at the cut, however good the model is."""
    gaps = np.diff(np.sort(scores))
    return len(gaps) > 0 and bool(gaps.max() < 2.5 * gaps.min())


def _leads(pairs: Excerpt, true: Bools, size: int) -> Floats:
    """Return by how much each sample's own class outscores the next."""
    runner_up = np.full(size, -np.inf)
    np.maximum.at(runner_up, pairs.sample[~true], pairs.score[~true])
    leads: Floats = pairs.score[true] - runner_up[pairs.sample[true]]
    return leads


def _distances_to_cuts(pairs: Excerpt, true: Bools, classes: int) -> Floats:
    """Return how far each score lies over the point half-way between its class's positives and negatives."""
    lowest, highest = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(lowest, pairs.code[true], pairs.score[true])
    np.maximum.at(highest, pairs.code[~true], pairs.score[~true])
    has_cut = (np.isfinite(lowest) & np.isfinite(highest))[pairs.code]
    code = pairs.code[has_cut]
    distances: Floats = pairs.score[has_cut] - (lowest[code] / 2 + highest[code] / 2)
    return distances


def _is_crowded(distances: Floats, both_sides: bool) -> bool:
    """Whether many scores lie evenly right up to the cut. A truly perfect model's scores thin out on the way there.

    `distances` are shares of the scores' range.
    """
    near = np.sort(np.abs(distances[np.abs(distances) <= 0.2]))
    steps = np.unique(near.round(9))
    if len(near) < _CROWD or len(steps) < _CROWD // 4:
        return False
    reach = max(near[_CROWD - 1], steps[_CROWD // 4 - 1])  # rounded scores need room for several steps
    closest = distances[np.abs(distances) <= reach / 4]
    if both_sides and 10 * min((closest > 0).sum(), (closest < 0).sum()) < len(closest):
        return False
    return bool(near[0] <= reach / 10 and 7 * len(closest) >= (near <= reach).sum())


def _drop_unscored(pairs: Excerpt) -> Excerpt:
    """Keep the pairs that have a score."""
    return pairs if (scored := pairs.score > -np.inf).all() else pairs.only(scored)


def _has_errors(data: Dataset, pairs: Excerpt, size: int, scored_as: Ints) -> bool:
    """Whether these pairs have errors both by rank and by threshold, which no further class could mend.

    A tie is no error.
    """
    true = are_positives(data, pairs, scored_as)
    score = np.where(true, np.nextafter(pairs.score, np.inf, dtype=float), pairs.score)
    return (
        separation_margin(pairs.sample, size, score, true) is None
        and separation_margin(pairs.code, len(data.scores.names), score, true) is None
    )


def _class_of_label(data: Dataset) -> Ints:
    """Return, for each label, its index among the scored classes, or -1."""
    index = {name: code for code, name in enumerate(data.scores.names)}
    return np.array([index.get(name, -1) for name in data.truth.names], np.int64)


def are_positives(data: Dataset, pairs: Excerpt, scored_as: Ints | None = None) -> Bools:
    """Mark the pairs of a sample and a class in which the sample belongs to the class."""
    scored_as = _class_of_label(data) if scored_as is None else scored_as
    owner, labels = data.truth.classes_of(pairs.sample)
    true = np.zeros(len(pairs.sample), bool)
    true[owner[scored_as[labels] == pairs.code[owner]]] = True
    return true


def _several_opinions(tables: list[SampleTable]) -> Doubt | None:
    """Doubt a truth file that labels most samples several times. One with a row per true class names no class twice."""
    truth, column = tables[-1], tables[-1].roles.get("label", "")
    if len(tables) == 1 or truth.owner is None or column not in plain_columns(truth.table, truth.table.schema):
        return None
    pairs = pl.DataFrame({"sample": truth.owner, "label": truth.table.coded(column).codes})
    differing = pairs.n_unique() - truth.size
    if not differing or 2 * pairs.filter(pairs.is_duplicated())["sample"].n_unique() < truth.size:
        return None
    return Doubt(
        f"{truth.table.name} labels most samples more than once, and not always alike. Each of a sample's labels "
        "counts as true, so precision is too high if they are several opinions or versions. Keep one row for each "
        "true class, or pick one opinion with `where`.",
        flatters=ALL_RATES,
    )


def _unjoined_rows(data: Dataset, sample_table: SampleTable, unused: list[str]) -> Doubt | None:
    """Doubt a long file that seems to have several rows per sample, and no id to join them.

    This is for a config that says nothing of ids. A column called `id` may only number the rows.
    """
    if not sample_table.is_long or sample_table.owner is not None or "correct" in data.roles:
        return None
    table, counts = sample_table.table, data.samples.population.counts
    rows = _LongRows(
        table, label_sets(data, table.height).astype(np.int64), table.coded(sample_table.roles["class"]).codes
    )
    columns = [*([sample_table.roles["group"]] if "group" in sample_table.roles else ()), *plain_columns(table, unused)]
    keys = rows.keys_among(columns[:_MOST_COLUMNS]) if counts is None else []
    if keys:
        sign = f"Rows with the same {' and '.join(map(quoted, keys[0]))} have one label and different classes"
        remedy = f"Join them with `columns: {{id: {id_as_yaml(list(keys[0]))}}}`."
    elif rows.repeat_for_each_class(counts):
        sign = "Every class has the same rows of each label"
        remedy = _ADD_AN_ID if counts is None else "For counts, say in a `correct` column whether the class is right."
    elif counts is None and (rows.come_in_sets() or any(map(rows.share_an_index, filter(is_unnamed, table.schema)))):
        sign, remedy = "The rows come in sets with one label and different classes", _ADD_AN_ID
    else:
        return None
    return Doubt(
        f"{sign}, so several rows seem to be one sample. Counted apart, they make recall and the false-positive rate "
        f"too low. {remedy} If each row is a sample, say so with `columns: {{id: none}}`.",
        settled_by=["columns.id"],
        flatters=[FPR],
        refuses=True,
    )


class _LongRows:
    """The labels and predicted classes of a long file's rows, with tests for rows that belong together."""

    def __init__(self, table: Table, labels: Ints, classes: Ints) -> None:
        self._table, self._labels, self._classes = table, labels, classes

    def keys_among(self, columns: list[str]) -> list[tuple[str, ...]]:
        """Return the columns that name a sample, or else the pairs of columns that do.

        A pair must show in the first rows.
        """
        head = self._table.head(_FIRST_ROWS)
        early = {(column,): self._repeats(head, (column,)) for column in columns}
        readable = [column for column in columns if early[column,] != _UNREADABLE]
        singles = [(column,) for column in readable if early[column,] >= 0 and not has_fractions(self._table, column)]
        # In a melted or shuffled file, a key repeats only later. Each such column has to be read whole.
        singles = sorted(singles, key=lambda key: not early[key])[:_MOST_READ]
        pairs = combinations(readable[:_MOST_PAIRED], 2)
        return list(filter(self._is_key, singles)) or [
            key for key in pairs if self._repeats(head, key) >= ENOUGH_ROWS and self._is_key(key)
        ]

    def share_an_index(self, column: str) -> bool:
        """Whether an unnamed column joins the rows, as pandas' index does after `explode` or `melt`."""
        return self._repeats(self._table.head(_FIRST_ROWS), (column,)) >= 0 and self._is_key((column,))

    def _is_key(self, columns: tuple[str, ...]) -> bool:
        """Whether these columns join enough rows of the whole table."""
        return self._repeats(self._table, columns) >= ENOUGH_ROWS

    def _repeats(self, table: Table, columns: tuple[str, ...]) -> int:
        """Count the rows that repeat a key with another class.

        Return -1 unless nearly all repeats do, and all keep their label.
        """
        try:
            size, key = table.height, pl.DataFrame(table.fetch(columns)).hash_rows()
        except DataError:  # nobody asked for this column, so it may be anything
            return _UNREADABLE
        if (keys := key.n_unique()) == size:
            return 0
        rows = pl.DataFrame({"key": key, "label": self._labels[:size], "class": self._classes[:size]})
        fresh = rows.n_unique(["key", "class"]) - keys
        return fresh if 10 * fresh >= 9 * (size - keys) and rows.n_unique(["key", "label"]) == keys else -1

    def repeat_for_each_class(self, counts: Ints | None) -> bool:
        """Whether every class has the same rows of each label, as in a melted table, even after counting."""
        times = np.ones(len(self._classes), np.int64) if counts is None else counts[: len(self._classes)]
        totals = np.bincount(self._classes, times)
        if len(totals) < 2 or totals[0] < ENOUGH_ROWS or np.ptp(totals) or not np.ptp(self._labels):
            return False
        label_sums = np.zeros(len(totals), np.int64)
        np.add.at(label_sums, self._classes, times * self._labels)
        return not np.ptp(label_sums)

    def come_in_sets(self) -> bool:
        """Whether every sample seems to have equally many rows: together, as in top-k output, or one rank after
        another.
        """
        size = len(self._labels)
        for ranks in range(2, min(_MOST_RANKS, size // ENOUGH_ROWS) + 1):
            if size % ranks:
                continue
            for order in ("C", "F"):
                labels, classes = (codes.reshape(-1, ranks, order=order) for codes in (self._labels, self._classes))
                if _are_samples(labels[:_FIRST_ROWS], classes[:_FIRST_ROWS]) and _are_samples(labels, classes):
                    return True
        return False


def _are_samples(labels: Ints, classes: Ints) -> bool:
    """Whether each row of these matrices has one label, and no class twice."""
    return bool((labels == labels[:, :1]).all() and np.diff(np.sort(classes)).all())

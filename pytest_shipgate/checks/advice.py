"""The wording that checks and reports share: goals and counts in words, and what to do about a failure."""

from __future__ import annotations

import math
import shlex

from pytest_shipgate.measurements import FalsePositives
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.counts import Counts
from pytest_shipgate.stats.goals import FPR, RECALL, Goal, Rate
from pytest_shipgate.stats.planning import MoreLabels
from pytest_shipgate.text import DASH, counted, figure, goal, percent, quoted
from pytest_shipgate.threshold import fires_at

EQUALLY_COMMON = "The classes are equally common here. If production differs, set `prevalence`."
_NEGLIGIBLE = 0.05  # a share of misses that explains nothing
_MOST_WINNERS = 3  # of a class's misses, in a message
_SUSPECT_LABELS_FROM = 0.75  # the precision among a class's top rows from which its confident errors are suspect
# The checks that missed positives can fail.
MISSES_MATTER = ("reach", "folds", "held_out", "recall", "review", "regression")


def format_rate(rate: Rate, share: float | None) -> str:
    """Format a measured rate. One that should be small keeps three digits, however small it is.

    >>> format_rate(RECALL, 0.9312), format_rate(FPR, 0.0001234)
    ('93.1%', '0.0123%')
    """
    if share is None:
        return DASH
    if rate.lower_is_better and 0 < share < 0.01:
        return f"{float(f'{share * 100:.3g}'):.12f}".rstrip("0").rstrip(".") + "%"
    return percent(share)


def format_bound(rate: Rate, level: float) -> str:
    """Format a confidence bound, rounded to the side on which it is still true."""
    if not rate.lower_is_better:
        return percent(math.floor(level * 1000 + 1e-9) / 1000)
    step = 10.0 ** (math.floor(math.log10(level)) - 2) if 0 < level < 0.01 else 0.001
    return format_rate(rate, math.ceil(level / step - 1e-9) * step)


def _name_rate(rate: Rate, share: str) -> str:
    """Put a rate's name beside its formatted value."""
    return f"a {rate.words} of {share}" if rate.lower_is_better else f"{share} {rate.words}"


def describe_goal(wanted: Goal) -> str:
    """Write a goal in words.

    >>> describe_goal(Goal(RECALL, 0.95)), describe_goal(Goal(FPR, 0.01))
    ('95% recall', 'a false-positive rate of 1%')
    """
    return _name_rate(wanted.rate, goal(wanted.level))


def describe_rate(rate: Rate, counts: Counts) -> str:
    """Write a measured rate in words, such as "an estimated 93.1% recall"."""
    text = _name_rate(rate, format_rate(rate, counts.rate(rate)))
    return f"an estimated {text.removeprefix('a ')}" if counts.estimated else text


def describe_rows(rate: Rate, counts: Counts) -> str:
    """Write the counts behind a rate, such as "41 of 45 right"."""
    right, wrong = counts.rows(rate)
    text = rate.rows_phrase.format(right=right, wrong=wrong, rows=right + wrong)
    return f"{text} in the sample" if counts.estimated else text


def describe_with_noise(rate: Rate, counts: Counts, best_case: float) -> str:
    """Write counts and their best case, such as "41 of 45 right (91.1%, at most 95.9% allowing for noise)"."""
    share = format_rate(rate, counts.rate(rate))
    share = f"an estimated {share} in production" if counts.estimated else share
    bound = f"at {'least' if rate.lower_is_better else 'most'} {format_rate(rate, best_case)}"
    return f"{describe_rows(rate, counts)} ({share}, {bound} allowing for noise)"


def describe_chance(counts: Counts) -> str:
    """Write how often a threshold fires on each label, where the two are too close to tell apart."""
    positives, negatives = format_rate(RECALL, counts.recall), format_rate(FPR, counts.fpr)
    return f"fires on {positives} of the positives and {negatives} of the negatives, which random scores could do too"


def loosening_verb(rate: Rate) -> str:
    """Return the verb for making a goal or a limit on this rate easier."""
    return "raise" if rate.lower_is_better else "lower"


def suggestion_lines(result: ClassResult) -> list[str]:
    """Suggest one easier target, and say what it costs."""
    if result.locked:
        return []
    lower_is_better = result.target.goal.rate.lower_is_better
    if (found := result.advice.advised) is None:
        return [f"No {'higher' if lower_is_better else 'lower'} target passes today."]
    price = f"{percent(found.recall)} recall"
    if found.goal.rate.counts_misses:
        price = f"a {FPR.words} of {format_rate(FPR, found.fpr)}"
    if found.goal.t > result.target.goal.t:
        return [fitting_line(result)]
    if result.advice.roomy:
        return [f"A target of {found.goal.level:g} passes, with {price}, and a retrain should keep it too."]
    best = "lowest" if lower_is_better else "highest"
    return [f"The {best} target that passes today is {found.goal.level:g}, with {price}."]


def describe_fire_rate(result: ClassResult) -> str:
    """Write the share of rows that a class or a review tier takes, such as "an estimated 3.2% of the rows"."""
    share = f"{format_rate(FPR, result.calibration.fire_rate)} of the rows"
    if result.measured.keepable:
        share += " at the threshold that is kept"
    return f"an estimated {share}" if result.held_out.estimated else share


def fitting_line(result: ClassResult) -> str:
    """Name the best goal that passes within the limit, and what it gives."""
    if (found := result.advice.suggestion) is None:
        return "No level of this goal passes within the limit."
    price = (
        f"{percent(found.precision)} precision" if found.goal.rate.counts_misses else f"{percent(found.recall)} recall"
    )
    return f"The best goal that fits the limit is {describe_goal(found.goal)}, with {price}."


def level_remedy(result: ClassResult) -> str:
    """Suggest another level, as part of a remedy. One with headroom is preferred, since the best would flake."""
    if result.advice.advised is None:
        return ""
    rate, level = result.advice.advised.goal
    return f", {'raise' if level > result.target.goal.level else 'lower'} `{rate.key}` to {level:g}"


def describe_more_labels(more: MoreLabels) -> str:
    """Say how many more labels are needed."""
    return f"about {counted(more.more, 'more ' + more.kind.removesuffix('s'))}"


def labelling_remedy(more: MoreLabels) -> str:
    """Say what to label, as the start of a remedy."""
    return "Label more" if more.kind == "positives" else f"Label more {more.kind}"


def independent_rows(result: ClassResult, layer: LayerResult) -> int | None:
    """Return how many independent rows the evidence is worth. None without groups or weights."""
    if result.measured.effective_rows is None or not (layer.grouped or result.held_out.estimated):
        return None
    best = result.advice.diagnosis.best if result.advice.diagnosis else None
    counts = best.counts if best else result.calibration.all_rows or result.held_out
    return min(round(result.measured.effective_rows), max(sum(counts.rows(goal.rate)) for goal in result.target.goals))


def cascade_miss_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Say how many of a class's misses are lost upstream, and how many in its own layer."""
    if (lost := result.measured.lost_upstream) is None or not result.held_out.fn:
        return []
    return [f"Misses: {lost:,} lost upstream, at {layer.after}, and {result.held_out.fn - lost:,} lost here."]


def main_winners(result: ClassResult) -> list[tuple[str, int]]:
    """List the few classes that won most of a class's misses. There are none if others won hardly any of them."""
    misses = result.measured.misses
    if not misses or sum(misses.values()) < _NEGLIGIBLE * result.held_out.fn:
        return []
    most = max(misses.values())
    return [(name, count) for name, count in misses.items() if count >= _NEGLIGIBLE * most][:_MOST_WINNERS]


def miss_lines(result: ClassResult) -> list[str]:
    """Say which classes won most of a class's misses, as in "'wolf' lost 450 of its 1,000 rows to 'fox'."."""
    if not (winners := main_winners(result)):
        return []
    (winner, most), *others = winners
    parts = [f"{quoted(result.name)} lost {most:,} of its {counted(result.positives, 'row')} to {quoted(winner)}"]
    parts += [f"{count:,} to {quoted(name)}" for name, count in others]
    if others:
        parts[-1] = f"and {parts[-1]}"
    return [f"{', '.join(parts)}."]


def design_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Say why groups or weights make the evidence less than the rows suggest."""
    lines = []
    if (rows := independent_rows(result, layer)) is not None:
        reason = "Its rows come in groups" if layer.grouped else "Its rows weigh unequally"
        if result.measured.periods:
            reason = "Rows that are close in time may err together"
        lines.append(f"{reason}, so the evidence is worth {counted(rows, 'independent row')}.")
    if layer.grouped and result.measured.periods:
        lines.append("New labels add most where they come from other times.")
    elif layer.grouped:
        lines.append("If the rows of a group are in truth independent, set `independent_rows: true`.")
    if result.advice.sampling_unknown:
        lines.append(
            "Any error is taken to be as heavy as the heaviest row. If rows were chosen for labelling by their score "
            "or by their label, say so with `sampled_by: score` or `sampled_by: label`."
        )
    return lines


def where_to_look_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Say where the errors arise, and give the command that lists them."""
    lines = cascade_miss_lines(result, layer)
    if layer.lists_rows and result.positives and result.negatives and result.name in layer.scored_classes:
        if result.lost_ground:
            lines.append(changed_rows_line(layer, result.name))
        else:
            lines.append(f"To see the rows: {_rows_command(layer, result.name)}")
    return lines


def changed_rows_line(layer: LayerResult, *name: str) -> str:
    """Give the command that lists the rows whose outcome changed, in a layer or in one class of it."""
    return f"To see the rows that changed: {_rows_command(layer, *name, before='OLD_SCORES_FILE')}"


def _rows_command(layer: LayerResult, *name: str, before: str = "") -> str:
    command, names = ["pytest-shipgate", "rows"], [layer.name, *name]
    if layer.file != "shipgate.yaml":
        command.append(f"--config={layer.file}")
    options = ["--before", before] if before else []
    if any(each.startswith("-") for each in names):
        return shlex.join([*command, *options, "--", *names])
    return shlex.join([*command, *names, *options])


def false_positive_lines(found: FalsePositives | None) -> list[str]:
    """List a class's false positives by true class, and the most confident ones."""
    if found is None:
        return []
    line = f"At {fires_at(found.threshold)} it has {counted(found.total, 'false positive')}"
    if classes := [f"{quoted(name)} ({count:,})" for name, count in found.by_class[:5]]:
        line += f", by true class: {', '.join(classes)}{' and others' if len(found.by_class) > 5 else ''}"
    suspect = found.hits >= _SUSPECT_LABELS_FROM * (found.hits + found.total)
    lines = [f"{line}.", "The most confident, which are often label errors:" if suspect else "The most confident:"]
    for place, (_, score, label) in zip(found.places, found.top, strict=True):
        labelled = f", labelled {quoted(label)}" if label else ""
        lines.append(f"  {place} (score {figure(score)}{labelled})")
    return lines

"""Sentences that several checks share."""

from __future__ import annotations

import shlex

from pytest_shipgate.facts import FalsePositives
from pytest_shipgate.phrases import loosen, share_of
from pytest_shipgate.results import ClassResult, LayerResult
from pytest_shipgate.stats.advice import MoreLabels
from pytest_shipgate.stats.goals import FPR, RECALL
from pytest_shipgate.text import counted, figure, percent, quoted
from pytest_shipgate.threshold import fires_at

_SOUND = 0.75  # the precision among a class's top rows from which its confident errors are suspect


def suggestion_lines(result: ClassResult) -> list[str]:
    if result.locked:
        return []
    lower_is_better = result.target.goal.rate.lower_is_better
    if (found := result.suggestion) is None:
        return [f"No {'higher' if lower_is_better else 'lower'} target passes today."]
    price = f"{percent(found.recall)} recall"
    if found.goal.rate == RECALL:
        price = f"a {FPR.words} of {share_of(FPR, found.fpr)}"
    best = "lowest" if lower_is_better else "highest"
    lines = [f"The {best} target that passes today is {found.goal.level:g}, with {price}."]
    if result.headroom is not None:
        lines.append(f"The target with headroom, which a retrain should keep too, is {result.headroom:g}.")
    return lines


def other_level(result: ClassResult) -> str:
    """Part of a remedy. The best level that passes today would flake, so one with headroom is preferred."""
    if result.suggestion is None:
        return ""
    rate, level = result.suggestion.goal
    return f", {loosen(rate)} `{rate.key}` to {result.headroom or level:g}"


def more_labels(more: MoreLabels) -> str:
    return f"about {counted(more.more, 'more ' + more.kind.removesuffix('s'))}"


def label_more(more: MoreLabels) -> str:
    return "Label more" if more.kind == "positives" else f"Label more {more.kind}"


def independent_rows(result: ClassResult, layer: LayerResult) -> int | None:
    """What the evidence is worth, where that may be less than its rows."""
    if result.effective_rows is None or not (layer.grouped or result.held_out.estimated):
        return None
    best = result.diagnosis.best if result.diagnosis else None
    counts = best.counts if best else result.all_rows or result.held_out
    return min(round(result.effective_rows), max(sum(counts.rows(goal.rate)) for goal in result.target.goals))


def lost_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Where in a cascade its positives are missed."""
    if (lost := result.lost_upstream) is None or not result.held_out.fn:
        return []
    return [f"Misses: {lost:,} lost upstream, at {layer.after}, and {result.held_out.fn - lost:,} lost here."]


def design_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Why the evidence is less than the rows suggest."""
    lines = []
    if (rows := independent_rows(result, layer)) is not None:
        reason = "Its rows come in groups" if layer.grouped else "Its rows weigh unequally"
        lines.append(f"{reason}, so the evidence is worth {counted(rows, 'independent row')}.")
    if layer.grouped:
        lines.append("If the rows of a group are in truth independent, set `independent_rows: true`.")
    if result.sampling_unknown:
        lines.append(
            "Any error is taken to be as heavy as the heaviest row. If rows were chosen for labelling by their score "
            "or by their label, say so with `sampled_by: score` or `sampled_by: label`."
        )
    return lines


def tracing_lines(result: ClassResult, layer: LayerResult) -> list[str]:
    """Where to look for the errors."""
    lines = lost_lines(result, layer)
    if layer.lists_rows and result.positives and result.negatives and result.name in layer.scored_classes:
        options = [f"--config={layer.file}"] * (layer.file != "shipgate.yaml")
        options += ["--"] * (layer.name.startswith("-") or result.name.startswith("-"))
        lines.append(f"To see the rows: {shlex.join(['pytest-shipgate', 'rows', *options, layer.name, result.name])}")
    return lines


def false_positive_lines(found: FalsePositives | None) -> list[str]:
    if found is None:
        return []
    line = f"At {fires_at(found.threshold)} it has {counted(found.total, 'false positive')}"
    if classes := [f"{quoted(name)} ({count:,})" for name, count in found.by_class[:5]]:
        line += f", by true class: {', '.join(classes)}{' and others' if len(found.by_class) > 5 else ''}"
    rows = [
        f"  {name} (score {figure(score)}{f', labelled {quoted(true)}' if true else ''})"
        for name, score, true in found.top
    ]
    suspect = found.hits >= _SOUND * (found.hits + found.total)
    return [f"{line}.", f"The most confident{', which are often label errors' * suspect}:", *rows]

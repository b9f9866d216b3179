"""What a run says, as one list of blocks. The terminal, Markdown and HTML only lay these out.

To make every report say something new, add a `Section` or a `Note` in `run_blocks`, a `Listing` in `layer_block`, or a
note in `sentences.notes_on_layer`. The layouts need no change for any of those.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from pytest_shipgate.checks.advice import miss_lines, where_to_look_lines
from pytest_shipgate.checks.waivers import BEHIND
from pytest_shipgate.config.settings import CheckName
from pytest_shipgate.reports import sentences, shortfalls, tables
from pytest_shipgate.reports.sentences import Note
from pytest_shipgate.reports.tables import Table
from pytest_shipgate.results import ClassResult, Finding, GateResult, LayerResult, failures_first
from pytest_shipgate.text import counted, listed

MOST_UNGROUPED = 4  # failing classes, which each get their whole message; more are told by their reasons
_MOST_DETAILS = 5  # lines of one reason
_LEADING_DETAILS = 3
OPEN_DETAIL_ROWS = 12  # of a table about one class
_OPEN_SLICES, _MOST_OPEN_SLICES = 5, 25  # of a class with more slices than that

# Where a row goes in a report that cannot show everything. An "open" row needs attention, a "grouped" one is a failure
# that a `Reason` has told already, and a "folded" one is no news.
Visibility = Literal["open", "grouped", "folded"]
Item = TypeVar("Item")


class Headline(NamedTuple):
    """The verdict of the run, and its classes counted by verdict."""

    verdict: str
    counts: str


class Changes(NamedTuple):
    """What has changed since the ref or the baseline."""

    title: str
    items: list[str]
    brief: str  # only what dropped, in one sentence; empty if nothing did


class Section(NamedTuple):
    """A list with a title, which the reviewer should read."""

    title: str
    items: list[str]


class Reason(NamedTuple):
    """The classes whose first failure has the same check, headline and remedy."""

    check: CheckName
    headline: str
    remedy: str
    classes: list[tuple[LayerResult, ClassResult]]

    @property
    def title(self) -> str:
        """How many classes fail, and why."""
        each = "each " if len(self.classes) > 1 else ""
        return f"{counted(len(self.classes), 'class')}: {each}{self.headline}."

    @property
    def names(self) -> list[str]:
        """Each class with its layer."""
        return [layer.title(result) for layer, result in self.classes]

    @property
    def details(self) -> list[str]:
        """What is wrong with the files or the config, where that is the cause. A shared line stands once."""
        titles_by_line: dict[str, list[str]] = {}
        for layer, result in self.classes:
            if shortfalls.needs_details(result):
                elsewhere = [*miss_lines(result), *where_to_look_lines(result, layer)]
                for line in result.findings[0].details:
                    if line not in elsewhere:
                        titles_by_line.setdefault(line, []).append(layer.title(result))
        lines = []
        for line, titles in list(titles_by_line.items())[:_MOST_DETAILS]:
            lines.append(line if len(titles) == len(self.classes) else f"{listed(titles, 2)}: {line}")
        return lines

    def table(self, most: int) -> Table:
        """Tabulate the first `most` classes, each with the figure that failed and the limit that it missed."""
        return shortfalls.failure_table(self.classes[:most])

    def advice(self, most: int) -> str:
        """Say what to do, under the table of the first `most` classes."""
        first, options = self.classes[0][1].findings[0], [self.remedy]
        if shortfalls.PASSES_AT in self.table(most).headings:
            target = "review target" if self.check == "review" else "target"
            options.append(f'take the {target} from "{shortfalls.PASSES_AT}"')
        if first.waivable:
            options.append(first.waiver_remedy)
        return ", ".join(options) + "."


class Failures(NamedTuple):
    """Every failing class, under its reason."""

    reasons: list[Reason]
    grouped: bool  # whether so many fail that the reasons stand in for each class's own row and message


class Stage(NamedTuple):
    """One layer of a cascade."""

    name: str
    depth: int  # how many layers come before it
    source: str  # which rows it gets
    outcomes: tuple[int, int, int]  # its classes' positives, in the order of `Cascade.outcomes`
    routed: bool  # whether another layer passes it its rows


class Cascade(NamedTuple):
    """Where the layers of a cascade lose their positives."""

    stages: list[Stage]
    caption: str = "What becomes of each layer's positives, in held-out rows"
    outcomes: tuple[str, str, str] = ("found", "lost here", "lost upstream")


@dataclass(frozen=True)
class Listing(Generic[Item]):
    """A table of a layer, whose rows each have a visibility. Only the rows that are asked for are put into words."""

    items: list[tuple[Item, Visibility]]
    tabulate: Callable[[list[Item]], Table]
    folded_count: str = ""  # stands for the folded rows, such as "38 classes passed"
    by_class: bool = True  # whether it has one row for a class

    def table(self, *wanted: Visibility) -> Table:
        """Tabulate the rows of the given visibilities, or all rows if none is given."""
        return self.tabulate([item for item, visibility in self.items if not wanted or visibility in wanted])


class Layer(NamedTuple):
    """What is said about one layer."""

    result: LayerResult
    summary: str  # what was read, or why nothing was judged
    brief: str  # its classes counted by verdict, which is all that a quiet layer says beside its prominent notes
    goals: str
    classes: Listing[ClassResult]
    other_listings: list[Listing[Any]]
    confusions: Table
    notes: list[Note]

    @property
    def name(self) -> str:
        """The layer's name, which is empty for a call from Python."""
        return self.result.name

    @property
    def quiet(self) -> bool:
        """Whether all of it was judged and nothing fails, so that nobody needs its tables."""
        return GateResult([self.result]).verdict == "pass"

    @property
    def listings(self) -> list[Listing[Any]]:
        """All its tables, with that of the classes first."""
        return [self.classes, *self.other_listings]

    def failures(self, visibility: Visibility) -> list[ClassResult]:
        """List its failing classes of one visibility."""
        return [result for result, own in self.classes.items if own == visibility and result.status == "fail"]


Block = Headline | Changes | Section | Note | Failures | Cascade | Layer


def run_blocks(gate: GateResult) -> list[Block]:
    """Choose and group what a run says, with what matters most first.

    >>> gate = GateResult([LayerResult("drums", "shipgate.yaml", 2, error="drums.csv is missing.")], notes=["Hello."])
    >>> headline, note, layer = run_blocks(gate)
    >>> headline
    Headline(verdict='fail', counts='1 layer in error')
    >>> note.text, layer.summary
    ('Hello.', 'Error: drums.csv is missing.')
    """
    blocks: list[Block] = [Headline(gate.verdict, sentences.verdict_counts(gate))]
    if changes := sentences.what_changed(gate):
        blocks.append(Changes(f"Since {sentences.reference_name(gate)}", changes, sentences.what_dropped(gate)))
    if review := sentences.review_items(gate):
        blocks.append(Section(f"For the reviewer, since {sentences.reference_name(gate)}", review))
    blocks += [Note(text, prominent=True) for text in sentences.run_notes(gate)]
    grouped = gate.tally["fail"] > MOST_UNGROUPED
    if reasons := _reasons(gate):
        blocks.append(Failures(reasons, grouped))
    if stages := _stages(gate):
        blocks.append(Cascade(stages))
    blocks += [layer_block(layer, grouped) for layer in gate.layers]
    return blocks


def _reasons(gate: GateResult) -> list[Reason]:
    """Group the failing classes by their first finding. Regressions come first, and then the commonest reason."""
    groups: dict[tuple[CheckName, str, str], list[tuple[LayerResult, ClassResult]]] = {}
    for layer, result in gate.classes():
        if result.status == "fail":
            first = result.findings[0]
            groups.setdefault((first.check, first.headline, first.remedy), []).append((layer, result))
    reasons = []
    for (check, headline, remedy), classes in groups.items():
        classes.sort(key=lambda pair: -_drop_size(pair[1]))
        reasons.append(Reason(check, headline, remedy, classes))
    return sorted(reasons, key=lambda reason: (reason.check != "regression", -len(reason.classes)))


def _drop_size(result: ClassResult) -> float:
    """Return how far a class dropped, or 0 if it did not."""
    return result.change.size if result.change and result.dropped else 0.0


def _stages(gate: GateResult) -> list[Stage]:
    """List the layers of each cascade, each followed by those that it passes rows to."""
    judged = [layer for layer in gate.layers if layer.judged]
    following: dict[str, list[LayerResult]] = {}
    for layer in judged:
        if layer.after:
            following.setdefault(layer.after.layer, []).append(layer)
    names = {layer.name for layer in judged}
    stages = []
    for layer in judged:
        starts_a_cascade = layer.after is None and layer.name in following
        follows_unjudged = layer.after is not None and layer.after.layer not in names
        if starts_a_cascade or follows_unjudged:
            stages += _stages_from(layer, 0, following)
    return stages


def _stages_from(layer: LayerResult, depth: int, following: dict[str, list[LayerResult]]) -> list[Stage]:
    """Describe a layer, and then every layer after it."""
    found = sum(result.held_out.tp for result in layer.classes)
    missed = sum(result.held_out.fn for result in layer.classes)
    upstream = sum(result.measured.lost_upstream or 0 for result in layer.classes)
    source = f"all {layer.rows:,} rows"
    if layer.after and layer.routed is not None:
        source = f"{layer.routed:,} of {layer.rows:,} rows, from {layer.after}"
    stages = [Stage(layer.name, depth, source, (found, missed - upstream, upstream), layer.after is not None)]
    for later in following.get(layer.name, []):
        stages += _stages_from(later, depth + 1, following)
    return stages


def layer_block(layer: LayerResult, grouped: bool = False) -> Layer:
    """Choose what is said about a layer. With `grouped`, the run's reasons have told its failures already."""
    classes = [(result, _visibility(result, grouped)) for result in failures_first(layer.classes)]
    return Layer(
        result=layer,
        summary=sentences.layer_summary(layer) if layer.judged else sentences.why_not_judged(layer),
        brief=sentences.layer_brief(layer),
        goals=sentences.layer_goals(layer),
        classes=_class_listing(classes, layer),
        other_listings=[
            _change_listing(classes),
            Listing(classes, tables.review_table),
            Listing(classes, tables.shipped_table),
            _slice_listing(layer, grouped),
        ],
        confusions=tables.confusion_table(layer),
        notes=sentences.notes_on_layer(layer) if layer.judged else [],
    )


def _visibility(result: ClassResult, grouped: bool) -> Visibility:
    """Decide whether a class needs attention: it fails, is waived or has moved. Being behind is no news."""
    if result.status == "fail":
        return "grouped" if grouped else "open"
    moved = result.change is not None and result.change.state in ("improved", "dropped")
    waived = result.status == "waived" and result.waiver != BEHIND
    return "open" if moved or waived else "folded"


def _class_listing(classes: list[tuple[ClassResult, Visibility]], layer: LayerResult) -> Listing[ClassResult]:
    """List every class with its verdict."""
    folded = Counter(result.status for result, visibility in classes if visibility == "folded")
    count = f"{counted(folded['pass'], 'class')} passed"
    if folded["waived"]:
        count += f", {folded['waived']:,} behind"
    return Listing(classes, partial(tables.class_table, layer=layer), count)


def _change_listing(classes: list[tuple[ClassResult, Visibility]]) -> Listing[ClassResult]:
    """List the classes that the baseline has too. Any change is news, also in a class that passes."""
    compared: list[tuple[ClassResult, Visibility]] = []
    for result, visibility in classes:
        if result.change is None or result.change.state == "new":  # a note names the new ones
            continue
        if visibility == "folded" and result.change.state != "same":
            visibility = "open"
        compared.append((result, visibility))
    return Listing(compared, tables.change_table)


def _slice_listing(layer: LayerResult, grouped: bool) -> Listing[Any]:
    """List every slice of every class. Only one that fails needs attention."""
    items = []
    for result, cell in tables.slices_of(layer.classes):
        visibility = _visibility(result, grouped) if cell.status == "fail" else "folded"
        items.append(((result, cell), visibility))
    folded = Counter(cell.status for (_, cell), visibility in items if visibility == "folded")
    count = f"Slices: {folded['pass']:,} passed, {folded['inconclusive']:,} too small to judge"
    if folded["fail"]:
        count += f", {folded['fail']:,} behind"
    return Listing(items, tables.slice_table, count, by_class=False)


def leading_details(finding: Finding) -> list[str]:
    """Return the first lines of a finding, which have its figure and its cause. A list stays with its first line."""
    starts = [index for index, line in enumerate(finding.details) if not line.startswith(" ")]
    return list(finding.details[: starts[_LEADING_DETAILS] if len(starts) > _LEADING_DETAILS else None])


def detail_tables(result: ClassResult, layer: LayerResult) -> list[tuple[Table, int]]:
    """List the tables under a class's plots, each with the number of its rows that stay in view."""
    change = tables.change_table([result]).without_first_column()
    if result.vanished:
        return [(change, OPEN_DETAIL_ROWS)]
    figures = [tables.goal_table(result), tables.counts_table(result, layer), tables.fold_table(result), change]
    if result.review:
        figures.insert(2, tables.review_table([result]).without_first_column())
    details = [(table, OPEN_DETAIL_ROWS) for table in figures]
    details.append((tables.slice_table(tables.slices_of([result])).without_first_column(), _open_slices(result)))
    details += [(table, OPEN_DETAIL_ROWS) for table in tables.false_positive_tables(result, layer)]
    return [(table, open_rows) for table, open_rows in details if table.rows]


def _open_slices(result: ClassResult) -> int:
    """Count the slices that stay in view. Of many, those are the failures, which come first."""
    if len(result.measured.slices) <= OPEN_DETAIL_ROWS:
        return OPEN_DETAIL_ROWS
    failures = sum(cell.status == "fail" for cell in result.measured.slices)
    return min(failures or _OPEN_SLICES, _MOST_OPEN_SLICES)

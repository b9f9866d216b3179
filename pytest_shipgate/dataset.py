"""The one form that every layout becomes. Nothing after this asks where rows came from."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from pytest_shipgate.stats.arrays import Bools, Floats, Hashes, Ints, grouped, split
from pytest_shipgate.stats.goals import RATES, Rate
from pytest_shipgate.stats.periods import Times
from pytest_shipgate.stats.scores import Population

ALL_RATES = tuple(RATES.values())


class Coded(NamedTuple):
    """A column of few distinct names. Some of them may have no row. A blank is ""."""

    codes: Ints
    values: list[str]

    def where(self, test: Callable[[str], bool]) -> Bools:
        """Mark the rows whose value passes a test."""
        fits = np.array([test(value) for value in self.values], bool)
        return fits.take(self.codes) if fits.any() else np.zeros(len(self.codes), bool)

    def first(self, value: str) -> int:
        """Return the first row that has a value."""
        return int((self.codes == self.values.index(value)).argmax())

    def renamed(self, names: Iterable[str]) -> Coded:
        """Give the values new names. Those that get the same name become one."""
        index: dict[str, int] = {}
        lookup = np.array([index.setdefault(name, len(index)) for name in names], np.int64)
        if len(index) == len(self.values):
            return Coded(self.codes, list(index))
        return Coded(lookup.astype(np.min_scalar_type(len(index))).take(self.codes), list(index))


class Truth:
    """Pairs of a sample and a class that it belongs to."""

    def __init__(
        self,
        labels: Coded,
        sample: Ints | None = None,
        hidden: Mapping[str, Ints] | None = None,
        judged: Truth | None = None,
    ) -> None:
        """`sample` ascends. Without it, each sample has exactly one label.

        Where only predictions were marked right or wrong, `judged` has the pairs that were.
        """
        self._hidden, self._judged = hidden or {}, judged
        self.names, self._codes, self._sample = labels.values, labels.codes, sample
        self._index = {name: code for code, name in enumerate(self.names)}
        self._by_class = split(*grouped(self._codes, len(self.names))) if len(self.names) > 2 else None

    def renamed(self, today: Mapping[str, str]) -> Truth:
        """Return the same truth with some classes under new names."""
        labels = Coded(self._codes, [today.get(name, name) for name in self.names])
        hidden = {today.get(name, name): samples for name, samples in self._hidden.items()}
        return Truth(labels, self._sample, hidden, self._judged and self._judged.renamed(today))

    @property
    def single_labels(self) -> Ints | None:
        """Each sample's label as an index into `names`, if every sample has exactly one."""
        return self._codes if self._sample is None else None

    def positives(self, name: str) -> Ints:
        """Return the samples, ascending, that belong to a class."""
        if (code := self._index.get(name)) is None:
            return np.empty(0, np.int64)
        pairs = np.flatnonzero(self._codes == code) if self._by_class is None else self._by_class[code]
        return pairs if self._sample is None else self._sample[pairs]

    def hidden(self, name: str) -> Ints:
        """Return the samples, ascending, whose label for this class alone is not known. They count neither way."""
        return self._hidden.get(name, np.empty(0, np.int64))

    def judged(self, name: str) -> Ints | None:
        """Return the samples, ascending, that are judged for this class, where the others are no negatives of it."""
        return None if self._judged is None else self._judged.positives(name)

    def classes_of(self, samples: Ints) -> tuple[Ints, Ints]:
        """Return the classes of some samples, as pairs of an index into `samples` and an index into `names`."""
        if self._sample is None:
            return np.arange(len(samples)), self._codes[samples]
        starts = self._sample.searchsorted(samples)
        lengths = self._sample.searchsorted(samples, side="right") - starts
        owner = np.repeat(np.arange(len(samples)), lengths)
        return owner, self._codes[np.arange(len(owner)) + (starts + lengths - lengths.cumsum())[owner]]


class Ids(Protocol):
    """The samples' ids, by which two layers or two files are joined."""

    def texts(self, samples: Ints) -> list[str]: ...

    def place(self, sample: int) -> str:
        """Return a sample's file and line, which stand for its id in messages."""

    def positions_in(self, other: Ids) -> Ints:
        """For each sample here, the sample of `other` that has its id, or -1."""


class Span(NamedTuple):
    """The first and the last time of some rows, as ISO text or as numbers."""

    first: str | float
    last: str | float


class Samples(NamedTuple):
    """The rows of a layer: how they were drawn, and what they are called."""

    population: Population
    fold_names: list[str]
    folds_given: bool
    key_kind: str  # group, id or position
    keys: Callable[[], Hashes]  # hashed on first use
    names: Callable[[Ints], list[str]]  # ids, or else places; private, so only for `rows` and the JSON and HTML reports
    place: Callable[[int], str]  # a sample's file and line
    by_name: Callable[[Ints], Ints]  # sorts samples by id, so that lists do not follow the order of rows
    slices: dict[str, Coded]
    ids: Ids | None = None
    quarters: Sequence[Span] = ()  # with a time column


class Batch(NamedTuple):
    """Some classes' scores, checked: higher is better, none is NaN or +inf, and -inf is unscored."""

    names: Sequence[str]
    scores: Sequence[Floats] | Floats  # by class
    samples: Sequence[Ints] | None  # whose each score is, where not every sample has one
    signed: bool
    blanks: int = 0


class Excerpt(NamedTuple):
    """The scores of the first samples, as flat triples."""

    sample: Ints
    code: Ints  # an index into the names of the classes
    score: Floats

    def only(self, kept: Bools) -> Excerpt:
        return Excerpt(self.sample[kept], self.code[kept], self.score[kept])


class UnusedColumns(NamedTuple):
    """Columns that were left out, and may hold the scores of further classes."""

    columns: Sequence[str]
    read: Callable[[str], Floats]  # as scores are: higher is better
    remedy: str


class Blanks(NamedTuple):
    """Where a layer's scores are blank."""

    unscored: Bools  # the samples that have no score at all
    by_class: Mapping[str, Ints]  # the samples whose score for this class is blank


class Scores(NamedTuple):
    """The scores of a layer, which are read a batch of classes at a time."""

    layout: str
    names: list[str]
    batches: Callable[[], Iterator[Batch]]
    columns: list[str]  # those that it reads
    shown: str  # the column or pattern
    excerpt: Callable[[int], Excerpt]  # of so many samples, without reading the rest
    unused_score_columns: UnusedColumns | None = None
    blanks: Callable[[], Blanks] | None = None  # None for hard labels, where a blank is an abstention

    def renamed(self, today: Mapping[str, str]) -> Scores:
        def named(names: Sequence[str]) -> list[str]:
            return [today.get(name, name) for name in names]

        def relabelled(batch: Batch) -> Batch:
            return batch._replace(names=named(batch.names))

        return self._replace(names=named(self.names), batches=lambda: map(relabelled, self.batches()))


class Doubt(NamedTuple):
    """A sign that the config reads the file wrongly. A run notes it, and `init` stops at it."""

    message: str
    settled_by: Sequence[str] = ()  # keys by which a user says that the reading is meant
    faint: bool = False  # then `init` too only notes it
    flatters: Collection[Rate] = ()  # rates that could look better than they are; a layer held to one fails `reading`
    refuses: bool = False  # then such a layer is not judged at all


@dataclass
class Dataset:
    """One layer's rows, labels and scores, with what the reader has to say about them."""

    samples: Samples
    truth: Truth
    scores: Scores
    classes: list[str]  # the scored ones, then labels without scores
    roles: dict[str, str]
    left_out: dict[str, int]
    unused_columns: list[str]
    notes: list[str]
    show: Callable[[str, Ints], list[str]]  # any column of the score or truth table, for these samples
    lower_is_better: bool = False  # then the scores are the user's, negated
    hard_labels: bool = False  # a predicted class scores 1, and the rest are unscored
    judged_only: bool = False  # the misses are not listed, so recall is among the judged detections
    negative_is_stand_in: bool = False  # the label `negative` is a binary file's "no", and not a class
    doubts: list[Doubt] = field(default_factory=list)  # each is among the notes too
    inputs: list[Path] = field(default_factory=list)
    # Without `time`, reads a column that plainly has the times, if there is one: its name, and each sample's time.
    unused_times: Callable[[], tuple[str, Times] | None] = lambda: None

    @property
    def sparse(self) -> bool:
        """Whether rows name their own classes, where other layouts have a column for each."""
        return self.scores.layout == "long" or self.hard_labels

    @property
    def reading(self) -> str:
        taken = ", ".join(f"{role}: {column}" for role, column in self.roles.items())
        made = "folds in order of time" if self.samples.quarters else f"folds hashed from the {self.samples.key_kind}"
        folds = "" if self.samples.folds_given else made
        return "; ".join(filter(None, [f"{self.scores.layout} layout", taken, folds]))

"""The settings of a gate. Each field that is declared with `key` is a key of `shipgate.yaml`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pytest_shipgate.config import keys
from pytest_shipgate.config.document import Node
from pytest_shipgate.config.keys import (
    choice,
    key,
    never,
    optional,
    read_names,
    scalar,
    when,
    when_changed,
    when_higher,
    when_lower,
    when_replaced,
)
from pytest_shipgate.config.source import Source
from pytest_shipgate.stats.bounds import Rule
from pytest_shipgate.stats.goals import RATES, Goal, Rate

# What a class must show.


_LEVEL = scalar(keys.parse_level)
_LIMIT = scalar(optional(keys.parse_share))
_SCORE = scalar(optional(keys.parse_number))
_METHOD = scalar(choice("wilson", "strict"))
_PREVALENCE = scalar(optional(keys.parse_prevalence))
_when_less_strict = when(lambda old, _: old == "strict")
_when_easier = when(lambda old, new: old is not None and (new is None or new.rate != old.rate or new.t < old.t))


def _read_review(node: Node) -> Goal | None:
    """Read the one goal of a review tier, or `none`."""
    if keys.is_none(node):
        return None
    levels = keys.read_keys(Target, node.mapping(RATES)) if isinstance(node.value, dict) else {}
    if len(levels) != 1:
        raise node.error("`review` takes one goal, or `none`. Write `review: {recall: 0.95}`.")
    return Target(**levels).goal


@dataclass(frozen=True)
class Target:
    """What a class must show. These keys may stand in `defaults`, in a layer or in a class.

    >>> target = Target(precision=0.95, min_recall=0.5)
    >>> target.goal.key, [limit.key for limit in target.limits]
    ('precision', ['recall'])
    """

    precision: float | None = key(
        "A goal: the share of the class's predictions that must be right.",
        None,
        _LEVEL,
        when_lower,
        in_baseline=True,
        in_policy=True,
    )
    min_support: int = key(
        "The fewest rows that a threshold may fire on.",
        20,
        scalar(keys.parse_support),
        when_lower,
        in_baseline=True,
        in_policy=True,
    )
    min_recall: float | None = key("A limit on recall.", None, _LIMIT, when_lower)
    max_swing: float | None = key(
        "The most that fold thresholds may differ, in units of the score.",
        None,
        scalar(optional(keys.parse_distance)),
        when_higher,
    )
    max_recall_swing: float | None = key(
        "The largest share of positives that may lie between the fold thresholds.", 0.25, _LIMIT, when_higher
    )
    shipped_threshold: float | None = key(
        "The threshold that production uses now, to be graded too.", None, _SCORE, when_replaced
    )
    method: Literal["wilson", "strict"] = key(
        "How a precision goal is shown.", "wilson", _METHOD, _when_less_strict, in_baseline=True, in_policy=True
    )
    confidence: float = key(
        "The confidence of the bounds.",
        0.95,
        scalar(keys.parse_confidence),
        when_lower,
        in_baseline=True,
        in_policy=True,
    )
    trim: bool = key(
        "Whether to raise each threshold to the lowest positive that it fires on.",
        False,
        scalar(keys.parse_flag),
        never,
        in_baseline=True,
    )
    regression_margin: float = key(
        "A drop fails only if it is larger than this.", 0.01, scalar(optional(keys.parse_share, off=0.0)), when_higher
    )
    max_recall_drop: float | None = key(
        "A drop in recall over this fails, whatever the noise.", None, _LIMIT, when_higher
    )
    recall: float | None = key(
        "A goal: the share of the class's rows that must be found.",
        None,
        _LEVEL,
        when_lower,
        in_baseline=True,
        in_policy=True,
    )
    fpr: float | None = key(
        "A goal: the share of the other rows that may fire.",
        None,
        scalar(keys.parse_error_level),
        when_higher,
        in_baseline=True,
        in_policy=True,
    )
    threshold: float | None = key(
        "A locked threshold. Nothing is searched, and each goal is verified at it.",
        None,
        _SCORE,
        when_changed,
        in_baseline=True,
        in_policy=True,
    )
    min_precision: float | None = key("A limit on precision.", None, _LIMIT, when_lower)
    max_fpr: float | None = key("A limit on the false-positive rate.", None, _LIMIT, when_higher)
    prevalence: float | None = key(
        "The share of production rows that belong to the class.",
        None,
        _PREVALENCE,
        when_changed,
        in_baseline=True,
        in_policy=True,
    )
    review: Goal | None = key(
        "An easier goal, such as {recall: 0.95}. It gives a second threshold, from which a person reviews the row.",
        None,
        _read_review,
        _when_easier,
        in_baseline=True,
    )
    max_review_rate: float | None = key(
        "A limit on the share of rows between the two thresholds.", None, _LIMIT, when_higher, in_policy=True
    )
    max_fire_rate: float | None = key(
        "A limit on the share of rows that the class fires on.", None, _LIMIT, when_higher, in_policy=True
    )

    @cached_property
    def goals(self) -> tuple[Goal, ...]:
        """The goals that are set. There can be several only where no threshold is searched."""
        return tuple(Goal(rate, level) for name, rate in RATES.items() if (level := getattr(self, name)) is not None)

    @property
    def goal(self) -> Goal:
        """The first goal, which is the one that a threshold is searched for."""
        return self.goals[0]

    @cached_property
    def limits(self) -> tuple[Goal, ...]:
        """The limits on held-out rates that are set."""
        return limits_of(vars(self))

    @cached_property
    def rates(self) -> tuple[Rate, ...]:
        """The rates that reports show: those with a goal or a limit, and the one that a lone goal trades against."""
        asked = {goal.rate for goal in (*self.goals, *self.limits)}
        if len(asked) == 1:
            asked.add(self.goal.rate.traded_for)
        return tuple(rate for rate in RATES.values() if rate in asked)

    @cached_property
    def rule(self) -> Rule:
        """The settings of the threshold search."""
        return Rule(self.goal, self.min_support, self.method, self.confidence, self.trim)

    @cached_property
    def review_target(self) -> Target | None:
        """What the review tier must show. It is searched as the class's own goal is, without its limits or its lock.

        The tier takes only the rows that the first threshold leaves, so its `max_fire_rate` is the budget of the queue.

        >>> from pytest_shipgate.stats.goals import RECALL
        >>> tier = Target(precision=0.98, threshold=0.9, min_recall=0.5, review=Goal(RECALL, 0.95)).review_target
        >>> tier.recall, tier.precision, tier.threshold, tier.limits
        (0.95, None, None, ())
        """
        if self.review is None:
            return None
        own: dict[str, Any] = {name: getattr(self, name) for name in _SHARED_WITH_REVIEW}
        own |= {self.review.key: self.review.level, "max_fire_rate": self.max_review_rate}
        if not self.review.rate.monotone:
            own["method"] = self.method
        return Target(**own)

    def at(self, level: float) -> Target:
        """Return this target with its goal at another level."""
        changed: dict[str, Any] = {self.goal.key: level}
        return replace(self, **changed)


_SHARED_WITH_REVIEW = ("min_support", "confidence", "trim", "max_recall_swing", "prevalence")


def limits_of(settings: Mapping[str, Any]) -> tuple[Goal, ...]:
    """Collect the limits that these keys set, such as `min_recall`."""
    levels = {rate: settings.get(rate.limit_key) for rate in RATES.values()}
    return tuple(Goal(rate, level) for rate, level in levels.items() if level is not None)


CheckName = Literal[
    "reading",
    "reach",
    "folds",
    "held_out",
    "swing",
    "recall",
    "precision",
    "fpr",
    "fire_rate",
    "review",
    "shipped",
    "slices",
    "regression",
    "stale",
]
CHECK_NAMES: tuple[CheckName, ...] = get_args(CheckName)
# The checks that are not on a goal or a limit. A waiver must name them, and then leaves the class in the policy.
NAMED_ONLY: tuple[CheckName, ...] = ("reading", "regression", "stale")


class Waiver(NamedTuple):
    """Permission for some checks to fail, with its reason and its last day."""

    reason: str
    until: date | None = None
    checks: tuple[str, ...] | None = None  # None: those on goals and limits

    @property
    def expired(self) -> bool:
        """Whether its last day has passed."""
        return self.until is not None and self.until < date.today()

    def covers(self, check: CheckName) -> bool:
        """Whether it applies to this check, expired or not."""
        return check not in NAMED_ONLY if self.checks is None else check in self.checks

    def accepts(self, check: CheckName) -> bool:
        """Whether it excuses a failure of this check today."""
        return self.covers(check) and not self.expired


# Classes, layers and the gate.


class Place(NamedTuple):
    """A class, named together with its layer."""

    layer: str
    name: str

    def __str__(self) -> str:
        """Write it as reports name a class."""
        return f"{self.layer} / {self.name}"


class FormerName(NamedTuple):
    """The value of a class's `renamed_from`."""

    name: str
    layer: str | None = None  # None where the class stays in its layer

    def __str__(self) -> str:
        """Write it as reports name a class."""
        return self.name if self.layer is None else f"{self.layer} / {self.name}"


class ClassConfig(NamedTuple):
    """The settings of one class, and the line that gives them."""

    target: Target
    line: int
    waiver: Waiver | None = None
    own_keys: frozenset[str] = frozenset()  # the keys that it sets itself
    renamed_from: FormerName | None = None


def read_place(node: Node) -> Place:
    """Read `{layer: NAME, class: NAME}`."""
    pairs = node.mapping(("layer", "class")) if isinstance(node.value, dict) else {}
    if len(pairs) < 2:
        raise node.error(
            f"`{node.key}` names a layer and its class. Write `{node.key}: {{layer: router, class: banking}}`."
        )
    return Place(pairs["layer"].name(), pairs["class"].name())


def _read_model(node: Node) -> tuple[str, ...]:
    """Read the paths of the model's files."""
    return tuple(item.parsed(keys.parse_path) for item in node.items())


def _read_former_layer(node: Node) -> str:
    """Read a layer's `renamed_from`."""
    if isinstance(node.value, dict):
        raise node.error("a layer's `renamed_from` takes one name. To move a class, put this key under that class.")
    return node.name()


def _read_decide(node: Node) -> str | None:
    """Read `decide`. The default, `each`, becomes None, so that stored files leave it out."""
    return None if node.parsed(choice("each", "argmax")) == "each" else "argmax"


def _review_model(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    """List the model files that are no longer tracked."""
    return [f"`model` no longer has {path}" for path in old if path not in new]


def _read_patterns(node: Node) -> tuple[str, ...]:
    """Read a list of patterns, which may be empty."""
    return read_names(node) if node.value else ()


def _review_ignore(_: str, old: tuple[str, ...], new: tuple[str, ...]) -> list[str]:
    """List the patterns that are newly ignored."""
    return [f"now ignores {pattern}" for pattern in new if pattern not in old]


@dataclass(frozen=True)
class Layer:
    """The settings of one model's classes."""

    name: str
    target: Target
    source: Source = field(default_factory=Source)
    file: str = ""  # the config's name in messages; empty for a call from Python
    line: int = 0
    classes: Mapping[str, ClassConfig] = field(default_factory=dict)
    slice_limits: Mapping[str, tuple[Goal, ...]] = field(default_factory=dict)  # by column
    floor: float | str = key(
        "A threshold must be over this score.", "auto", scalar(keys.parse_floor), never, in_baseline=True
    )
    ignore: tuple[str, ...] = key("Classes to leave out, by name or pattern.", (), _read_patterns, _review_ignore)
    shipped_policy: str | None = key(
        "The policy file that production uses now.", None, scalar(keys.parse_path), when_replaced
    )
    decide: Literal["argmax"] | None = key(
        "Whether each class fires on its own, or only a row's top class.",
        None,
        _read_decide,
        when_changed,
        in_baseline=True,
    )  # None is `each`
    after: Place | None = key(
        "The class whose rows reach this layer.", None, read_place, when_changed, in_baseline=True
    )
    model: tuple[str, ...] = key("The files or folders that made the scores.", (), _read_model, _review_model)
    renamed_from: str | None = key("The layer's name in the baseline.", None, _read_former_layer, when_changed)
    waiver: Waiver | None = None  # for all its classes, and for its drop as a whole

    @property
    def fed(self) -> bool:
        """Whether a test feeds its rows through the fixture."""
        return not self.source.scores

    @property
    def former_names(self) -> dict[str, str]:
        """Map each class that was renamed within this layer to its old name."""
        names = {}
        for name, settings in self.classes.items():
            former = settings.renamed_from
            if former and former.layer in (None, self.name, self.renamed_from):
                names[name] = former.name
        return names

    def settings(self, name: str) -> ClassConfig:
        """Return a class's own settings, or the layer's where it has none."""
        return self.classes.get(name) or self._default_settings

    @cached_property
    def _default_settings(self) -> ClassConfig:
        """The settings of every class that `classes` does not name."""
        return ClassConfig(self.target, self.line)

    def ignores(self, name: str) -> bool:
        """Whether `ignore` leaves the class out. One that is named under `classes` is always gated."""
        names, patterns = self._ignored
        return name not in self.classes and (name in names or any(matches(name, pattern) for pattern in patterns))

    @cached_property
    def _ignored(self) -> tuple[frozenset[str], list[str]]:
        """All entries of `ignore`, and those that are patterns. A list of thousands of names then takes no time."""
        return frozenset(self.ignore), [entry for entry in self.ignore if set(entry) & set("*?[")]


def matches(name: str, pattern: str) -> bool:
    """Whether the name equals the pattern or fits it as a glob."""
    return name == pattern or fnmatchcase(name, pattern)


class Config(NamedTuple):
    """The settings of a whole gate."""

    path: Path
    file: str
    layers: Mapping[str, Layer]
    baseline: str | None = None

    def upstream_first(self, names: Iterable[str]) -> list[Layer]:
        """Return these layers and all that they come after, with every layer after its upstream one."""
        ordered: dict[str, Layer] = {}
        for name in names:
            chain = [self.layers[name]]
            while (after := chain[-1].after) and after.layer not in ordered:
                chain.append(self.layers[after.layer])
            ordered |= {layer.name: layer for layer in reversed(chain)}
        return list(ordered.values())

    @property
    def baseline_path(self) -> Path | None:
        """Where the baseline is, if the gate has one."""
        return None if self.baseline is None else self.path.parent / self.baseline

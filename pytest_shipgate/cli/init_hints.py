"""From a file that `init` cannot read as asked to one command that can. Each fix is tried before it is offered."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from pytest_shipgate.cli.init_options import OPTIONS, InitOptions, Value, flag, typed
from pytest_shipgate.dataset import Dataset, Doubt
from pytest_shipgate.errors import ConfigError, DataError, Fix
from pytest_shipgate.text import listed

_MAX_TRIALS = 40  # readings of the file
_MAX_CANDIDATES = 6  # that are tried for one key


class Problem(NamedTuple):
    message: str
    fixes: Sequence[Fix]
    doubt: Doubt | None = None


class Trail(NamedTuple):
    """Where one choice for each problem led."""

    options: InitOptions
    problems: tuple[Problem, ...]
    end: Literal["read", "untried", "refused", "doubted"]

    @property
    def possible(self) -> bool:
        return self.end in ("read", "untried")


def first_doubt(data: Dataset, options: InitOptions) -> Problem | None:
    unsettled = (doubt for doubt in data.doubts if not (doubt.faint or options.keys.keys() & doubt.settled_by))
    return next((Problem(doubt.message, doubt.fixes, doubt) for doubt in unsettled), None)


def hint_lines(options: InitOptions, problem: Problem, read: Callable[[InitOptions], Dataset]) -> list[str]:
    trails = _Search(options, read).mend(options, (problem,), frozenset())
    first = next((trail for trail in trails if trail.possible), None)
    if first is None:
        return [_explained(found) for found in trails[0].problems]
    shared = [found for found in first.problems if all(found in trail.problems for trail in trails)]
    lines = [_explained(found) for found in shared]
    command, choices = _merged(first, trails, {fix.key for found in shared for fix in found.fixes})
    unfilled = any("" in ([value] if isinstance(value, str) else value) for value in command.keys.values())
    lines += ["", "Fill in the capitals, and run:" if unfilled else "If that is what the file holds, run:"]
    lines.append(f"  {command.command}")
    if "" in (command.keys.get("header"), command.keys.get("truth_header")):
        lines.append("NAMES are parted by commas, as in id,label,score. Those three names need no further option.")
    return lines + [f"{flag(key)} is one of {listed(map(typed, values), 30)}." for key, values in choices.items()]


class _Search:
    def __init__(self, given: InitOptions, read: Callable[[InitOptions], Dataset]) -> None:
        self.given, self.read, self.trials = given, read, 0

    def mend(self, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]) -> list[Trail]:
        """The trails from the last problem's first fix that leads anywhere. `chosen` keys were set on the way here."""
        fixes = [fix for fix in problems[-1].fixes if fix.key in OPTIONS]
        if not fixes or any(fix.key in chosen for fix in fixes):
            return [Trail(options, problems, "doubted" if problems[-1].doubt else "refused")]
        outcomes = []
        for fix in fixes:
            outcomes.append(self._follow(fix, options, problems, chosen))
            if any(trail.possible for trail in outcomes[-1]):
                # Only a doubt rules a candidate out: one that was refused may be the right column, with a bad cell.
                return [trail for trail in outcomes[-1] if trail.end != "doubted"]
        return outcomes[0]

    def _follow(
        self, fix: Fix, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]
    ) -> list[Trail]:
        trails = []
        # Among many, the user must pick anyway, and two are enough to find the keys that come next.
        tried = _MAX_CANDIDATES if len(fix.candidates) <= _MAX_CANDIDATES else 2
        for rank, value in enumerate(fix.candidates or [""]):
            changed = options.changed({fix.key: value, **fix.along})
            if value == "" or "" in fix.along.values() or rank >= tried or self.trials >= _MAX_TRIALS:
                trails.append(Trail(changed, problems, "untried"))
            else:
                trails += self._try(changed, problems, chosen | {fix.key})
        return trails

    def _try(self, options: InitOptions, problems: tuple[Problem, ...], chosen: frozenset[str]) -> list[Trail]:
        self.trials += 1
        try:
            data = self.read(options)
            # What the search chose settles no doubt: only the user can say that a model is perfect.
            problem = first_doubt(data, self.given)
            for _ in data.scores.batches() if problem is None else ():
                pass  # reading them checks them
        except DataError as error:
            problem = Problem(str(error), error.fixes)
        except ConfigError:  # keys that cannot stand together
            return [Trail(options, problems, "refused")]
        if problem is None:
            return [Trail(options, problems, "read")]
        return self.mend(options, (*problems, problem), chosen)


def _merged(first: Trail, trails: list[Trail], asked: set[str]) -> tuple[InitOptions, dict[str, list[Value]]]:
    """The keys that were `asked` for, and those that every possible trail needs. The user picks where they differ."""
    keys: dict[str, Value] = {}
    choices = {}
    for key, value in first.options.keys.items():
        if key in asked or all(key in trail.options.keys for trail in trails if trail.possible):
            values = list(dict.fromkeys(trail.options.keys[key] for trail in trails if key in trail.options.keys))
            keys[key] = value
            if len(values) > 1:
                keys[key] = (*value[:-1], "") if key == "where" else ""
                choices[key] = [found[-1] if key == "where" else found for found in values if found]
    return first.options._replace(keys=keys), choices


def _explained(problem: Problem) -> str:
    sentences = [problem.message]
    offered = (fix for fix in problem.fixes if fix.key in OPTIONS and None not in fix.candidates)
    if flags := dict.fromkeys(flag(fix.key) for fix in offered):
        sentences.append(f"With init, use {', '.join(flags)}.")
    if problem.doubt and problem.doubt.settled_by:
        sentences.append(f"If it was read rightly, name that column yourself with {flag(problem.doubt.settled_by[0])}.")
    elif problem.doubt:
        sentences.append("If it was read rightly, write the config by hand: a run only notes this.")
    return " ".join(sentences)

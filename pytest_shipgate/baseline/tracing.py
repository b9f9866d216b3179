"""Each layer's lineage since a git ref, from the two configs and the two baselines.

A new class with the very rows of one that is gone is taken for it, or a rename or a move would hide a drop.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping

from pytest_shipgate.baseline.lineage import Lineage
from pytest_shipgate.baseline.renames import in_effect
from pytest_shipgate.baseline.store import Baseline
from pytest_shipgate.config.model import Config, Layer, Place
from pytest_shipgate.snapshots import Snapshot
from pytest_shipgate.text import percent, quoted

# What a layer of today and a stored one may have in common, each from its name.
_Clue = tuple[Callable[[str], Hashable], Callable[[str], Hashable]]


def trace(config: Config, working: Baseline, at_ref: Config | None, stored: Baseline) -> dict[str, Lineage]:
    then = at_ref.layers if at_ref else {}
    tracer = _Tracer(config.layers, working, then, stored)
    lineages = {name: tracer.lineage(name) for name in config.layers}
    return {
        name: lineage._replace(
            upstream={
                old: _heir(old, config.layers[name].after, lineages, working)
                for old in _upstream(lineage, then, stored)
            }
        )
        for name, lineage in lineages.items()
    }


def _upstream(lineage: Lineage, then: Mapping[str, Layer], stored: Baseline) -> list[Place]:
    """The classes that passed rows to a layer, or to those that its classes came from."""
    homes = {lineage.layer, *(old.layer for old in lineage.classes.values())}
    found = {snapshot.after for home in homes for snapshot in stored.get(home, {}).values()}
    return sorted(filter(None, found.union(then[home].after for home in homes if home in then)))


def _heir(old: Place, preferred: Place | None, lineages: Mapping[str, Lineage], working: Baseline) -> Place:
    """Today's place of a stored class. One that is gone keeps its own."""
    heirs = []
    for name, lineage in lineages.items():
        heirs += [Place(name, new) for new, place in lineage.classes.items() if place == old]
        if lineage.layer == old.layer and old.name not in {*lineage.classes, *lineage.given_up(working.get(name, {}))}:
            heirs.append(Place(name, old.name))
    return next((place for place in (preferred, old, *heirs) if place and place in heirs), old)


class _Tracer:
    def __init__(
        self, today: Mapping[str, Layer], working: Baseline, then: Mapping[str, Layer], stored: Baseline
    ) -> None:
        self._today, self._then, self._stored = today, then, stored
        self._working = {name: working.get(name, {}) for name in today}
        self._named = {name: name for name in today if name in stored}  # from today's layers to the stored ones
        self._named |= _followed(_layer_keys(today), _layer_keys(then), stored, today)
        self._renamed = {name: self._renamed_classes(name) for name in today}
        self._known = {new: old for new in _places(self._working) if (old := self._by_name(new))}
        taken = set(self._known.values())
        self._gone = {old: found for old, found in _places(stored).items() if found.positives and old not in taken}
        unknown = {new: now for new, now in _places(self._working).items() if new not in self._known}
        self._found = self._by_rows(unknown)
        self._carried = taken.union(*(found.values() for found in self._found.values()))
        self._unclaimed = {old: snapshot for old, snapshot in self._gone.items() if old not in self._carried}
        self._by_class = {old.name: old for old in self._unclaimed}
        self._alike = defaultdict[Hashable, list[Place]](list)  # the unclaimed classes that have the same rows
        for old, snapshot in self._unclaimed.items():
            self._alike[snapshot.rows].append(old)
        # A layer that nothing names takes after the one that most of its classes came from.
        homes = {name: Counter(old.layer for old in found.values()) for name, found in self._found.items()}
        self._guessed = {name: home.most_common(1)[0][0] for name, home in homes.items() if name not in self._named}
        self._heirs = Counter([*self._named.values(), *self._guessed.values()])

    def lineage(self, name: str) -> Lineage:
        old, found, now = self._named.get(name), self._found.get(name, {}), self._working[name]
        stored = self._stored.get(home := old or self._guessed.get(name, name), {})
        left = {own for own in stored if Place(home, own) in self._carried and (old is None or own not in now)}
        if old is None and home in self._named.values():  # it goes on, and answers for its own losses
            left = set(stored)
        whole = old is not None or self._heirs[home] == 1
        items = [self._layer_item(name, home)] if old is None and found and whole else []
        for new, place in found.items():
            if not whole or place.layer != home:
                items.append(self._move_item(Place(name, new), place))
            elif place.name != new:
                items.append(_taken_for(Place(name, new), place.name))
        kept = stored.keys() - left if old is None else stored
        items += self._hints(name, home, [new for new in now if not (new in kept or new in found)])
        items += dict.fromkeys(filter(None, (self._mistaken(Place(name, new)) for new in now)))
        return Lineage(home, self._renamed[name] | found, frozenset(left), old is None, review=tuple(items))

    def _renamed_classes(self, name: str) -> dict[str, Place]:
        if (old := self._named.get(name)) is None:
            return {}
        then = self._then[old].former_names if old in self._then else {}
        followed = _followed(self._today[name].former_names, then, self._stored[old], self._working[name])
        return {new: Place(old, former) for new, former in followed.items()}

    def _by_name(self, new: Place) -> Place | None:
        if (old := self._named.get(new.layer)) is None:
            return None
        return self._renamed[new.layer].get(new.name, Place(old, new.name) if new.name in self._stored[old] else None)

    def _by_rows(self, new: dict[Place, Snapshot]) -> dict[str, dict[str, Place]]:
        """Models that share their rows are told apart by layer, then by file, and at last the best takes the best."""
        clues: list[_Clue] = [
            (self._named.get, str),
            (lambda name: _files(self._today, name), lambda name: _files(self._then, name)),
            (lambda _: None, lambda _: None),
        ]
        gone, found = dict(self._gone), defaultdict[str, dict[str, Place]](dict)
        for of_new, of_old in clues:
            waiting: defaultdict[Hashable, list[Place]] = defaultdict(list)
            for old in _weakest_first(gone):
                waiting[gone[old].rows, of_old(old.layer)].append(old)
            for heir in reversed(_weakest_first(new)):
                if alike := waiting.get((new[heir].rows, of_new(heir.layer))):
                    found[heir.layer][heir.name] = old = alike.pop()
                    del new[heir], gone[old]
        return {name: dict(sorted(classes.items())) for name, classes in found.items()}

    def _layer_item(self, name: str, home: str) -> str:
        rivals = (old.layer for snapshot in self._working[name].values() for old in self._alike[snapshot.rows])
        rival = next((other for other in rivals if other != home), None)
        if rival is None or _files(self._today, name) == _files(self._then, home):
            return _taken_for(name, home)
        return f"{_taken_for(name, home)}. If it was {quoted(rival)}, say so instead"

    def _move_item(self, new: Place, old: Place) -> str:
        waiver, before = self._today[new.layer].waiver, self._then.get(old.layer)
        newly_waived = waiver is not None and not (before and before.waiver and before.waiver.reason == waiver.reason)
        covered = f". The waiver of {new.layer} now covers it" * newly_waived
        return f"{new}: it has the rows of {old}, and is compared with that{covered}"

    def _mistaken(self, new: Place) -> str | None:
        """A name or a key is believed even where the rows or the file say otherwise, so the reviewer is told."""
        if (old := self._known.get(new)) is None:
            return None
        rows, files = self._working[new.layer][new.name].rows, _files(self._today, new.layer)

        def likeness(place: Place) -> tuple[bool, bool]:
            return self._stored[place.layer][place.name].rows == rows, _files(self._then, place.layer) == files

        rival = max([old, *self._alike[rows]], key=likeness)
        if rival.layer not in self._heirs:
            return _more_like(new.layer, old.layer, rival.layer)
        return _more_like(new, old.name, rival.name) if rival != old and rival.layer == old.layer else None

    def _hints(self, name: str, home: str, unmatched: list[str]) -> Iterator[str]:
        """A class that moved and has other rows, or keys, is not recognised."""
        for new in unmatched:
            if (old := self._by_class.get(new)) and old.layer != home and new not in self._renamed[name]:
                now, then = (percent(s.held_out.recall) for s in (self._working[name][new], self._gone[old]))
                yield (
                    f"{name} / {new}: new, with a recall of {now}, and not compared. If it was {old} ({then}), "
                    "move it in a change that leaves its rows, ids and groups alone"
                )


def _followed(
    keys: Mapping[str, str], at_ref: Mapping[str, str], stored: Collection[str], today: Collection[str]
) -> dict[str, str]:
    """The renames that apply. One to a name that was in use does only in the change that frees or takes that name."""
    fresh = {new: old for new, old in keys.items() if old in stored and at_ref.get(new) != old}
    freed = set(fresh.values())
    return in_effect(keys, stored) | {new: old for new, old in fresh.items() if new in freed or old not in today}


def _layer_keys(layers: Mapping[str, Layer]) -> dict[str, str]:
    return {name: layer.renamed_from for name, layer in layers.items() if layer.renamed_from}


def _places(baseline: Mapping[str, Mapping[str, Snapshot]]) -> dict[Place, Snapshot]:
    return {Place(layer, name): snapshot for layer, classes in baseline.items() for name, snapshot in classes.items()}


def _files(layers: Mapping[str, Layer], name: str) -> tuple[str, ...] | None:
    return layers[name].source.scores if name in layers else None


def _weakest_first(classes: Mapping[Place, Snapshot]) -> list[Place]:
    return sorted(classes, key=lambda place: min(figure.value for figure in classes[place].tracked.values()))


def _taken_for(title: object, name: str) -> str:
    return f"{title}: it has the rows of {name}, and is compared with that. Add `renamed_from: {name}`"


def _more_like(title: object, named: str, rival: str) -> str:
    return (
        f"{title}: it is compared with {named}, but is more like {rival}, which is gone. "
        f"If it was that, write `renamed_from: {rival}`"
    )

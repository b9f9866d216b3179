"""Serves a policy file. This file needs only the standard library, so a service may import it or copy it.

>>> policy = load_policy("policy.json", models={"router": "router.onnx"})
>>> policy.fired("router", {"banking": 0.93, "travel": 0.02})
['banking']
>>> policy.after("router", "banking")
['banking']
"""

from __future__ import annotations

import hashlib
import json
import math
import os
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, SupportsFloat

__all__ = ["Policy", "load_policy", "model_hash"]

FORMAT = 3  # the newest that this file reads
HIGHER, LOWER, HARD_LABELS = "score >= threshold", "score <= threshold", "hard labels"
_YES, _NO = ("1", "+1", "true", "yes", "y", "t"), ("0", "-1", "false", "no", "n", "f")
_POSITIVE_NAMES, _NEGATIVE_NAMES = ("positive", "1", "true", "yes"), ("0", "false", "no")  # of binary classes
_FORMAT_1_SERVING = {"rule": HIGHER, "decide": "each", "after": None}
_FLOAT32_MAX = 3.4028234663852886e38
_LFS_POINTER = re.compile(rb"version \S+/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize [0-9]+\s*")

AnyPath = str | os.PathLike[str]


class PolicyError(ValueError):
    """A policy that cannot be served."""


class NewerPolicyError(PolicyError):
    """A policy from a later release."""


def load_policy(
    path: AnyPath, models: Mapping[str, AnyPath | Iterable[AnyPath]] | None = None, *, partial: bool = False
) -> Policy:
    """Read a policy to serve it. `models` gives, by layer, the model files that the service is about to use.

    It raises ValueError for a verdict other than `pass`, a damaged, edited or newer file, or an ungated model.
    Unless `partial` is true, it also does for a policy that leaves off a whole layer, or a recall goal.

    >>> policy = load_policy("policy.json")
    >>> policy.layers
    ['router', 'banking']
    >>> load_policy("policy.json", models={"router": "router.onnx"}).verdict
    'pass'
    """
    policy = Policy(path)
    if policy.verdict != "pass":
        raise PolicyError(f"{path}: its verdict is {policy.verdict!r}, not 'pass'. Ship the policy of a green run.")
    if not partial:
        policy.check_whole()
    for layer in policy.layers:  # a fault should show now, and not at some later request
        policy.thresholds(layer)
        policy.review_thresholds(layer)
    for layer, files in (models or {}).items():
        policy.check_model(layer, files)
    return policy


class Policy:
    """A policy file, whatever its verdict. A service gets one from `load_policy`."""

    def __init__(self, path: AnyPath, name: str | None = None) -> None:
        self._name = name or os.fspath(path)  # in messages
        self._document = _parse(Path(path).read_bytes(), self._name)
        self.verdict: str | None = self._document.get("verdict")
        self.layers = [layer for layer, classes in self._document["layers"].items() if isinstance(classes, dict)]
        self._serving = {layer: self._read_serving(layer) for layer in self.layers}
        self._thresholds: dict[str, dict[str, float]] = {}
        self._review_thresholds: dict[str, dict[str, float]] = {}
        self._classes: dict[str, _ClassNames] = {}

    def fired(self, layer: str, scores: Mapping[Any, SupportsFloat | None]) -> list[str]:
        """Return the classes to act on for one row, best first. Those that only go to review are not among them.

        Pass every class's score: under argmax, those that are not shipped compete too, and a tie keeps all in it.
        A score that is missing, None or NaN neither fires nor competes. For hard labels, pass `{label: 1}`,
        with the class's name and not its index.
        It raises ValueError for several scores of which none is named after a class of the layer. In a yes-or-no
        layer, it does so for a single score too.

        >>> policy = load_policy("policy.json")
        >>> policy.fired("router", {"banking": 0.93, "travel": 0.02})
        ['banking']
        >>> policy.fired("router", {"banking": float("nan"), "travel": 0.4})
        []
        """
        thresholds = self.thresholds(layer)
        sign, candidates = self._candidates(layer, scores)
        return [name for name, score in candidates if name in thresholds and score >= sign * thresholds[name]]

    def decide(self, layer: str, scores: Mapping[Any, SupportsFloat | None]) -> list[tuple[str, str]]:
        """Return each class that reaches one of its thresholds on one row, with "act" or "review", best first.

        An empty list means that the layer abstains. It takes the scores as `fired` does.

        >>> load_policy("policy.json").decide("router", {"banking": 0.93, "travel": 0.02})
        [('banking', 'act')]
        """
        act, review = self.thresholds(layer), self.review_thresholds(layer)
        sign, candidates = self._candidates(layer, scores)
        decisions = []
        for name, score in candidates:
            if name in act and score >= sign * act[name]:
                decisions.append((name, "act"))
            elif name in review and score >= sign * review[name]:
                decisions.append((name, "review"))
        return decisions

    def _candidates(self, layer: str, scores: Mapping[Any, Any]) -> tuple[int, list[tuple[str, float]]]:
        """Return the sign that makes higher better, and the classes that may fire with signed scores, best first."""
        serving = self.serving(layer)
        sign = -1 if serving["rule"] == LOWER else 1
        signed: dict[str, float] = {}  # each class's best score, such that higher is better
        for name, score in self._scores_by_class(layer, scores):
            value = math.nan if score is None else sign * float(score)
            if not math.isnan(value):
                signed[name] = max(value, signed.get(name, value))
        candidates = sorted(signed.items(), key=lambda pair: -pair[1])
        if serving["decide"] == "argmax":
            candidates = [pair for pair in candidates if pair[1] == candidates[0][1]]
        return sign, candidates

    def after(self, layer: str, name: object) -> list[str]:
        """Return the layers that take a row once this class has fired on it. A row in review goes no further."""
        route = {"layer": self._layer_name(layer), "class": _name(name)}
        return [later for later, serving in self._serving.items() if serving["after"] == route]

    def serving(self, layer: str) -> Mapping[str, Any]:
        """Return the layer's `rule`, `decide` and `after`."""
        return self._serving[self._layer_name(layer)]

    def thresholds(self, layer: str) -> Mapping[str, float]:
        """Return the threshold that each shipped class is served at: its portable threshold, where it has one."""
        layer = self._layer_name(layer)
        if layer not in self._thresholds:
            entries = self._document["layers"][layer]
            lower = self.serving(layer)["rule"] == LOWER
            self._thresholds[layer] = {
                name: self._read_threshold(f"class {name!r}", entry, lower) for name, entry in entries.items()
            }
        return self._thresholds[layer]

    def review_thresholds(self, layer: str) -> Mapping[str, float]:
        """Return the threshold from which a row goes to review, for each shipped class that has a review tier."""
        layer = self._layer_name(layer)
        if layer not in self._review_thresholds:
            entries, lower = self._document["layers"][layer], self.serving(layer)["rule"] == LOWER
            self._review_thresholds[layer] = {
                name: self._read_threshold(f"the review tier of class {name!r}", entries[name]["review"], lower)
                for name in self.thresholds(layer)
                if "review" in entries[name]
            }
        return self._review_thresholds[layer]

    def classes(self, layer: str) -> list[str]:
        """Return the layer's classes: those that ship, and then those that were left out."""
        layer = self._layer_name(layer)
        return [*self.thresholds(layer), *self._document.get("left_out", {}).get(layer, {})]

    def class_names(self, layer: str, keys: Iterable[object]) -> list[str]:
        """Return the class that each of the names of one row's scores is taken for."""
        return [name for name, _ in self._scores_by_class(layer, dict.fromkeys(keys))]

    def check_whole(self) -> None:
        """Raise ValueError if the policy records that a whole layer is off, or a class or a tier with a recall goal."""
        off = self._document.get("off", {})
        try:
            names = [f"the whole layer {layer!r}" for layer in off.get("layers", [])]
            for layer, classes in off.get("classes", {}).items():
                names += [f"the class {name!r} of {layer!r} (it has a recall goal)" for name in classes]
            for layer, classes in off.get("reviews", {}).items():
                names += [f"the review tier of {name!r} in {layer!r} (it has a recall goal)" for name in classes]
        except (AttributeError, TypeError):
            raise PolicyError(f"{self._name}: it is corrupt (`off` does not list layers and classes).") from None
        if names:
            raise PolicyError(
                f"{self._name}: it leaves off {', '.join(names)}. What is off never fires. "
                "Ship a policy in which they pass, or accept this one with `load_policy(..., partial=True)`."
            )

    def check_model(self, layer: str, files: AnyPath | Iterable[AnyPath]) -> None:
        """Raise ValueError unless the layer's thresholds were made for this model."""
        layer, recorded = self._layer_name(layer), self._document.get("models")
        if not isinstance(recorded, dict) or layer not in recorded:
            raise PolicyError(f"{self._name}: it records no model for {layer!r}. Set the layer's `model`, and gate it.")
        if recorded[layer] not in model_hashes(files):
            raise PolicyError(
                f"{self._name}: the thresholds of {layer!r} were made for another model. "
                "Ship the model that was gated, or gate this one."
            )

    def _scores_by_class(self, layer: str, scores: Mapping[Any, Any]) -> list[tuple[str, Any]]:
        """Pair each score with its class's name. Refuse names that match no class, which would always abstain."""
        if not hasattr(scores, "items"):
            raise TypeError("`scores` maps each class to its score. For a row, pass dict(zip(classes, row)).")
        layer = self._layer_name(layer)
        if layer not in self._classes:
            self._classes[layer] = _ClassNames(self.classes(layer), self.serving(layer)["rule"] == HARD_LABELS)
        classes = self._classes[layer]
        given = {_name(key) for key, _ in scores.items()}
        named = []
        for key, score in scores.items():
            name = classes.resolve(_name(key))
            if name in given:  # beside a class's own name, another spelling of it is another class
                name = _name(key)
            named.append((name, score))
        if not classes.hard_labels and classes.are_misnamed([name for name, _ in named]):
            raise PolicyError(
                f"{self._name}: the scores are named {[key for key, _ in scores.items()][:5]}, and none is a class of "
                f"{layer!r}. Name them after its classes, such as {list(classes.names)[:5]}."
            )
        return named

    def _layer_name(self, layer: str) -> str:
        """Return a layer's name as the file spells it, or raise if there is no such layer."""
        if _name(layer) not in self._serving:
            raise PolicyError(f"{self._name}: it has no layer {layer!r}, only {self.layers}.")
        return _name(layer)

    def _read_serving(self, layer: str) -> Mapping[str, Any]:
        if self._document["format"] == 1:
            return _FORMAT_1_SERVING
        every = self._document.get("serving")
        serving = every.get(layer) if isinstance(every, dict) else None
        if (
            not isinstance(serving, dict)
            or serving.get("rule") not in (HIGHER, LOWER, HARD_LABELS)
            or serving.get("decide") not in ("each", "argmax")
            or not isinstance(serving.get("after", ""), dict | None)
        ):
            raise PolicyError(f"{self._name}: it is corrupt (`serving` does not say how to serve {layer!r}).")
        return serving

    def _read_threshold(self, whose: str, entry: Any, lower_is_better: bool) -> float:
        """Return the threshold to serve. Refuse an entry in which an edit to `threshold` would go unheeded."""
        if not isinstance(entry, dict) or not _is_number(entry.get("threshold")):
            raise PolicyError(f"{self._name}: {whose} has no number as its `threshold`.")
        threshold = float(entry["threshold"])
        if not _is_number(entry.get("portable_threshold")):
            return threshold
        portable = float(entry["portable_threshold"])
        if "checksum" in entry:
            intact = entry["checksum"] == threshold_checksum(threshold, portable)
        else:
            sign = -1 if lower_is_better else 1
            intact = _is_just_below(sign * portable, sign * threshold)
        if not intact:
            raise PolicyError(
                f"{self._name}: {whose} was edited, since its `threshold` and `portable_threshold` do not "
                "belong together. Change the config and run the gate again. To serve a number that was "
                "not gated, put it in `threshold`, and set `portable_threshold` to null."
            )
        return portable


def threshold_checksum(threshold: float, portable: float) -> str:
    """Return the checksum by which a policy shows that neither of a class's two thresholds was edited."""
    return hashlib.sha256(repr((float(threshold) + 0.0, float(portable) + 0.0)).encode()).hexdigest()[:8]


def _is_just_below(portable: float, threshold: float) -> bool:
    """Whether a policy without checksums could have this pair, as the gate wrote it.

    Its portable threshold is one step lower in the sixth or seventh digit, or the next float32, or the same number.
    """
    magnitude = math.ceil(math.log10(abs(threshold))) if threshold else 0
    for digits in (6, 7):
        if portable == round(threshold - 10.0 ** (magnitude - digits), digits - magnitude):
            return True
    nearest = min(threshold, _FLOAT32_MAX)
    return portable <= threshold and math.isclose(portable, nearest, rel_tol=2**-22, abs_tol=2**-148)


class _ClassNames:
    """A layer's classes, under each spelling that the gate takes for them in a file."""

    def __init__(self, names: list[str], hard_labels: bool) -> None:
        self.names = dict.fromkeys(names)
        self.hard_labels = hard_labels
        self._aliases: dict[str, str] = {}  # in lower case
        if not hard_labels:  # to the gate, a hard label in another letter case is an abstention
            counts = Counter(name.lower() for name in names)
            self._aliases = {name.lower(): name for name in names if counts[name.lower()] == 1}
        positive = [name for name in names if name.lower() in _POSITIVE_NAMES]
        negative = [name for name in names if name.lower() in _NEGATIVE_NAMES]
        # A binary layer takes every word for yes and no. A lone class 0 may be one of many numbers, and takes none.
        if len(positive) == 1 and len(negative) <= 1 and len(names) == 1 + len(negative):
            self._aliases |= dict.fromkeys(_YES, positive[0])
            if negative:
                self._aliases |= dict.fromkeys(_NO, negative[0])

    def are_misnamed(self, given: list[str]) -> bool:
        """Whether a row's scores have the wrong names, so that no class could ever fire.

        One unknown name is usually allowed, since a service may pass only its top class, which need not be gated.
        Where the only class is `positive`, that name must be a word for "no".
        """
        if any(name in self.names for name in given):
            return False
        if len(given) == 1 and list(self.names) == ["positive"]:
            return given[0].lower() not in (*_NO, "negative")
        return len(given) > 1

    def resolve(self, name: str) -> str:
        """Return the class that a spelling stands for. An unknown name is only tidied."""
        name = name.strip()
        if name in self.names:
            return name
        name = re.sub(r"^(-?[0-9]+)\.0+$", r"\1", name)
        return name if name in self.names else self._aliases.get(name.lower(), name)


def model_hash(paths: AnyPath | Iterable[AnyPath]) -> str:
    """Hash a model: the SHA-256 of a file, or one made from those of a folder or a list, wherever they lie.

    In a folder the files' names count too, and hidden files and `__pycache__` are left out. A list's order is free.
    A Git LFS pointer has the hash of the file that it stands for.

    >>> model_hash("router.onnx") == hashlib.sha256(Path("router.onnx").read_bytes()).hexdigest()
    True
    """
    return model_hashes(paths)[0]


def model_hashes(paths: AnyPath | Iterable[AnyPath]) -> list[str]:
    """Return a model's hash, and then the two that older files may record, since those hashed a pointer's own text."""
    if not isinstance(paths, str | os.PathLike):
        parts = [model_hashes(path) for path in paths]
        if len(parts) == 1:
            return parts[0]
    elif Path(paths).is_dir():
        names = {file: _name(file.relative_to(paths).as_posix()) for file in _files(Path(paths))}
        parts = [[f"{digest} {name}" for digest in model_hashes(file)] for file, name in names.items()]
    else:
        return _file_hashes(paths)
    if not parts:
        raise PolicyError(f"{paths}: there is no model file in it.")
    return [hashlib.sha256(json.dumps(sorted(kind)).encode()).hexdigest() for kind in zip(*parts, strict=True)]


def _file_hashes(path: AnyPath) -> list[str]:
    """Hash what a file stands for, its own bytes, and its Git LFS pointer."""
    with open(path, "rb") as stream:
        start = stream.read(1024)  # a pointer is shorter
        digest, size = hashlib.sha256(start), len(start)
        while block := stream.read(1 << 20):
            digest.update(block)
            size += len(block)
    own = digest.hexdigest()
    if pointer := _LFS_POINTER.fullmatch(start):
        return [pointer[1].decode(), own, own]
    text = f"version https://git-lfs.github.com/spec/v1\noid sha256:{own}\nsize {size}\n"
    return [own, own, hashlib.sha256(text.encode()).hexdigest()]


def _files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name != "__pycache__":
            yield from _files(path) if path.is_dir() else [path]


def _name(key: object) -> str:
    """Spell a name as the gate does: class 3 is "3", and an accent is one character with its letter."""
    return unicodedata.normalize("NFC", str(key))


def _parse(data: bytes, name: str) -> dict[str, Any]:
    """Decode a policy file, and check its format. `name` is for messages."""
    try:
        document = json.loads(data, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        conflict = error.doc.startswith("<<<<<<<", error.pos)
        cause = "it has an unresolved merge conflict" if conflict else f"it is corrupt ({error.msg})"
        raise PolicyError(f"{name}:{error.lineno}: {cause}.") from None
    except (ValueError, RecursionError) as error:
        raise PolicyError(f"{name}: it is corrupt ({error}).") from None
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise NewerPolicyError(
            f"{name}: it has format {version}, which is newer than this release reads ({FORMAT}). "
            "Upgrade pytest-shipgate."
        )
    if type(version) is not int or version < 1 or not isinstance(document.get("layers"), dict):
        raise PolicyError(f"{name}: it is corrupt or another kind of file (it lacks `format` or `layers`).")
    return dict(document)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a JSON object, and refuse a repeated key, which `json` would let win."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"an object has the key {key!r} twice")
        found[key] = value
    return found


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) <= sys.float_info.max

"""The JSON Schema of `shipgate.yaml`, with which an editor completes and checks it. It is made from the key tables.

The schema knows each key's form. Rules that span several keys are left to the gate, which names their line.
"""

from __future__ import annotations

from collections.abc import Iterable
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from pytest_shipgate.config.keys import MAX_FOLDS, keys_of
from pytest_shipgate.config.settings import CHECK_NAMES, Layer, Target
from pytest_shipgate.config.source import ROLES, Source
from pytest_shipgate.stats.goals import RATES

Schema = dict[str, Any]


def _any_of(*forms: Schema) -> Schema:
    return forms[0] if len(forms) == 1 else {"anyOf": list(forms)}


def _words(*words: str) -> Schema:
    return {"enum": list(words)}


def _mapping(keys: dict[str, Schema], required: Iterable[str] = ()) -> Schema:
    """Describe a mapping that has only these keys."""
    schema = {"type": "object", "properties": keys, "additionalProperties": False}
    return schema | {"required": list(required)} if required else schema


def _by_name(value: Schema) -> Schema:
    """Describe a mapping whose keys are the user's own names."""
    return {"type": "object", "additionalProperties": value}


_NOTHING: Schema = {"type": "null"}
_NONE: Schema = {"enum": ["none", "None", None]}
_NAME: Schema = {"type": ["string", "number", "boolean"]}  # the gate takes 3 and `no` as text, and an editor does not
_NAMES = _any_of(_NAME, {"type": "array", "items": _NAME})
_EXPONENT: Schema = {"type": "string", "pattern": r"^[-+]?[0-9.]+[eE][-+]?[0-9]+$"}  # 1e-3 is text to YAML 1.1
_NUMBER = _any_of({"type": "number"}, _EXPONENT)
_SHARE = _any_of({"type": "number", "minimum": 0, "maximum": 1}, _EXPONENT)
_PLACE = _mapping({"layer": _NAME, "class": _NAME}, required=("layer", "class"))
_LIMITS = _mapping({rate.limit_key: _any_of(_SHARE, _NONE) for rate in RATES.values()})
_WAIVER = {"description": "Lets some checks fail, for a stated reason."} | _mapping(
    {
        "reason": {"description": "Why it may fail."} | _NAME,
        "until": {"description": "The last day on which it applies, as year-month-day.", "type": "string"},
        "checks": {"description": "The checks that it covers."}
        | _any_of(_words(*CHECK_NAMES), {"type": "array", "items": _words(*CHECK_NAMES), "minItems": 1}),
    },
    required=("reason",),
)

# The keys whose form does not follow from the type of their field.
_FORMS: dict[str, Schema] = {
    **dict.fromkeys(RATES, _SHARE),
    **dict.fromkeys(("threshold", "shipped_threshold", "max_swing"), _any_of(_NUMBER, _NONE)),
    "confidence": {"type": "number", "minimum": 0.5, "exclusiveMaximum": 1},
    "columns": _mapping(dict.fromkeys(ROLES, _NAMES)),
    "where": _by_name(_NAME),
    "folds": _any_of({"type": "integer", "minimum": 2, "maximum": MAX_FOLDS}, _words("files")),
    "slices": _any_of(_NAMES, _by_name(_any_of(_LIMITS, _NOTHING))),
    "floor": _any_of(_NUMBER, _words("auto"), _NONE),
    "decide": _words("each", "argmax"),
    "after": _PLACE,
    "review": _any_of(_mapping(dict.fromkeys(RATES, _SHARE)) | {"minProperties": 1, "maxProperties": 1}, _NONE),
}


def _form_of(annotation: Any) -> Schema:
    """Describe the values of a field with this type."""
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    forms = []
    for option in options:
        if option is bool:
            forms += [{"type": "boolean"}, _words("yes", "no", "on", "off")]
        elif option is int:
            forms.append({"type": "integer", "minimum": 1})
        elif option is float:
            forms += [_SHARE, _NONE]
        elif get_origin(option) is Literal:
            forms.append(_words(*get_args(option)))
        elif get_origin(option) is tuple:
            forms.append(_NAMES)
        elif option is str:
            forms.append(_NAME)
        elif option is not NoneType:
            raise TypeError(f"a key of type {annotation} needs an entry in _FORMS")
    return _any_of(*forms)


def _keys(settings: type) -> dict[str, Schema]:
    """Describe each key of a settings class."""
    types, described = get_type_hints(settings), {}
    for name, row in keys_of(settings).items():
        described[name] = {"description": row.description} | (_FORMS.get(name) or _form_of(types[name]))
        if isinstance(row.default, bool | int | float | str):
            described[name]["default"] = row.default
    return described


def config_schema() -> Schema:
    """Return the JSON Schema of a config.

    >>> config_schema()["properties"]["defaults"]["properties"]["min_support"]["default"]
    20
    """
    target = _keys(Target)
    former_name = {"description": "Its name in the baseline, and its layer there if it moved."} | _any_of(_NAME, _PLACE)
    one_class = _mapping({**target, "waive": _WAIVER, "renamed_from": former_name})
    classes = {"description": "The keys of single classes, by name."} | _by_name(_any_of(one_class, _NOTHING))
    layer = _mapping({**_keys(Source), **_keys(Layer), "classes": classes, "waive": _WAIVER, **target}, ("scores",))
    top: dict[str, Schema] = {
        "layers": {"description": "The classifiers to gate, by name.", "minProperties": 1} | _by_name(layer),
        "defaults": {"description": "Target keys for every layer."} | _mapping(target),
        "baseline": {"description": "The file that turns regression tracking on.", "type": ["string", "null"]},
    }
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": "shipgate.yaml"} | _mapping(top, ("layers",))

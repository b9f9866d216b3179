"""What each key accepts. A parser takes text, and its ValueError finishes the sentence "`key` ..."."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from datetime import date

from pytest_shipgate.text import did_you_mean, quoted

MAX_FOLDS = 1000
_NONE = ("none", "null", "~")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def number(text: str) -> float:
    if _NUMBER.fullmatch(text.strip()) and math.isfinite(float(text)):
        return float(text)
    if re.fullmatch(r"-?[0-9]+,[0-9]+", text):
        raise ValueError(f"needs a decimal point: write {text.replace(',', '.')}.")
    raise ValueError(f"must be a number, not {quoted(text)}. Write one such as 0.95.")


def share(text: str) -> float:
    value = number(text.removesuffix("%"))
    if text.endswith("%") or 1 < value <= 100:
        raise ValueError(f"is a share between 0 and 1, not a percentage: write {value / 100:.10g}.")
    if not 0 <= value <= 1:
        raise ValueError(f"must be between 0 and 1, not {text}. Write a share such as 0.95.")
    return value


def level(text: str) -> float:
    """Of a goal where higher is better."""
    value = share(text)
    if value == 1:
        raise ValueError("cannot be 1: no number of labels can show that. Write 0.99 or 0.999.")
    if value < 1e-6:
        raise ValueError("must be over 0, or every class would pass. Write a share such as 0.95.")
    return value


def error_level(text: str) -> float:
    value = share(text)
    if value < 1e-12:
        raise ValueError("must be over 0: no number of labels can show that. Write 0.01 or 0.001.")
    if value == 1:
        raise ValueError("cannot be 1, or every class would pass. Write a share such as 0.01.")
    return value


def prevalence(text: str) -> float:
    value = share(text)
    if not 1e-12 <= value < 1:
        raise ValueError("must be over 0 and under 1. Write the share of production rows in the class, such as 0.02.")
    return value


def confidence(text: str) -> float:
    value = share(text)
    if not 0.5 <= value <= 0.999999:
        raise ValueError(f"must be between 0.5 and 0.999999, not {text}. The usual value is 0.95.")
    return value


def distance(text: str) -> float:
    value = number(text)
    if value < 0:
        raise ValueError("cannot be negative. Write a distance between scores, or `none`.")
    return value


def whole(text: str, least: int, most: int) -> int:
    digits = re.fullmatch(r"\+?([0-9][0-9_]{0,20})(\.0)?", text.strip())
    if not digits or not least <= (value := int(digits[1].replace("_", ""))) <= most:
        raise ValueError(f"must be a whole number from {least} to {most:,}, not {quoted(text)}.")
    return value


def support(text: str) -> int:
    return whole(text, 1, 10**12)


def flag(text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise ValueError(f"must be true or false, not {quoted(text)}.")
    return _FLAGS[text.lower()]


def choice(*options: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text.lower() not in options:
            raise ValueError(f"must be one of {', '.join(options)}, not {quoted(text)}.{did_you_mean(text, options)}")
        return text.lower()

    return parse


def optional(parse: Callable[[str], float], off: float | None = None) -> Callable[[str], float | None]:
    return lambda text: off if text.lower() in _NONE else parse(text)


def day(text: str) -> date:
    if found := re.fullmatch(r"([0-9]{4})[-/]([0-9]{1,2})[-/]([0-9]{1,2})", text):
        try:
            return date(*map(int, found.groups()))
        except ValueError:
            pass
    raise ValueError(f"must be a date written as year-month-day, such as 2030-03-31, not {quoted(text)}.")


def folds(text: str) -> int | str:
    return "files" if text.lower() == "files" else whole(text, 2, MAX_FOLDS)


def floor(text: str) -> float | str:
    word = "none" if text.lower() in _NONE else text.lower()
    if word in ("auto", "none"):
        return word
    if word.isalpha():
        raise ValueError(f"must be auto, none or a number, not {quoted(text)}.")
    return number(text)


def encoding(text: str) -> str:
    try:
        "a".encode(text)
    except (LookupError, ValueError):
        raise ValueError(f"is not a known text encoding: {quoted(text)}. Try cp1252, latin-1 or utf-16.") from None
    return text


def path(text: str) -> str:
    if "://" in text or "\0" in text:
        raise ValueError(f"must be a file on this machine, not {quoted(text)}. Download it before the gate runs.")
    try:
        os.fsencode(text)
    except UnicodeError:
        raise ValueError("has a character that this locale cannot put in a file name. Set PYTHONUTF8=1.") from None
    return text.replace("\\", "/")  # a config typed on Windows also runs in Linux CI


def baseline(text: str) -> str | None:
    if text.lower() in _FLAGS:
        raise ValueError("takes a path, such as shipgate.baseline.json, or `none`.")
    return None if text.lower() in _NONE else path(text)

"""The code blocks of the manual."""

import re
from typing import NamedTuple

from tests.conftest import ROOT


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks(page):
    return _blocks_in((ROOT / page).read_text(encoding="utf-8"))


def sections(page):
    """The blocks under each second-level heading."""
    parts = re.split("^## ", (ROOT / page).read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return {part.splitlines()[0]: _blocks_in(part) for part in parts}


def _blocks_in(text):
    found = re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```$', text, re.MULTILINE | re.DOTALL)
    return [Block(*fields) for fields in found]

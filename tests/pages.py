"""The code blocks of the manual."""

import re
from typing import NamedTuple

from tests.conftest import ROOT


class Block(NamedTuple):
    language: str
    title: str
    text: str


def blocks(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```$', text, re.MULTILINE | re.DOTALL)
    return [Block(*fields) for fields in found]

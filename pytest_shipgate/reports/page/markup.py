"""The only ways in which text gets into the page."""

from __future__ import annotations

import re
from collections.abc import Sequence
from html import escape

from markupsafe import Markup

from pytest_shipgate.config.parse import LAYER_KEYS
from pytest_shipgate.reports.typed import as_typed, each_as_typed

_OUR_CODE = re.compile(f"`((?:{'|'.join(LAYER_KEYS)})(?:: [^`]*)?|pytest --[\\w-]+|baseline|detects|noise|ranking)`")


def shown(value: object) -> object:
    """For every value that a template prints, before Jinja escapes it."""
    return as_typed(value) if type(value) is str else value


def prose(text: str) -> Markup:
    """Keys and commands are set as code. Other backticks may be part of a name, and stay."""
    return Markup(_OUR_CODE.sub(r"<code>\1</code>", escape(as_typed(text))))


def lines(text: str) -> Markup:
    return Markup(escape(each_as_typed(text.split("\n"))))


def table_rows(rows: Sequence[Sequence[str]]) -> Markup:
    """Several times quicker than loops in a template."""
    return Markup("".join(f"<tr>{_cells(row, 'td')}" for row in rows))


def headings(texts: Sequence[str]) -> Markup:
    return Markup(f"<tr>{_cells(texts, 'th')}")


def _cells(texts: Sequence[str], tag: str) -> str:
    return f"<{tag}>" + escape(each_as_typed(texts), quote=False).replace("\n", f"<{tag}>")

"""Finding what parts the cells of a text file. These rules are frozen: what they cannot tell, the user states."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from functools import cache

from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.header import is_number, usual_width
from pytest_shipgate.read.formats.source import Request

ONE_COLUMN = "\x1f"  # no text holds it, so cells may hold a comma or several labels
_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since a comma may be a decimal one


def split_records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Each record, with the number of its last line. A space stands for any run of blanks."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, record) for record in reader)


class Sample:
    """The first lines of a file, parsed once for each separator that is tried."""

    def __init__(self, lines: list[str], request: Request) -> None:
        self.lines, self.request = lines, request
        self.parsed = cache(self._parse)

    def _parse(self, separator: str) -> list[tuple[int, list[str]]]:
        for line in self.lines:  # parsing millions of cells would take too long
            unquoted = "".join(line.split('"')[::2])
            if unquoted.count(separator) - unquoted.count("  ") * 2 * (separator == " ") > 3 * limits.MAX_CLASSES:
                limits.check_columns(unquoted.count(separator) + 1, self.request.name)
        records = split_records((line.replace("\0", "") for line in self.lines), separator, strict=False)
        return [(end, [cell.strip() for cell in record]) for end, record in records]

    def records(self, separator: str) -> list[list[str]]:
        return [record for _, record in self.parsed(separator)]

    def width(self, separator: str) -> int:
        return usual_width(self.records(separator))[0]

    def fit(self, separator: str) -> int:
        width, times = usual_width(self.records(separator))
        return times if width > 1 else 0

    def has_heading(self, separator: str) -> bool:
        """Cells of running text may hold a separator more regularly than the rows do, but the header does not."""
        least = max(2, self.width(separator) - 1)
        return any(self.knows(record) for record in self.records(separator) if len(record) >= least)

    def knows(self, record: list[str]) -> bool:
        return not self.request.known_columns.isdisjoint(cell.lower() for cell in record)


def choose_separator(sample: Sample) -> str:
    """`separator` serves the scores and the truth alike, so a file that is plainly parted otherwise keeps its own."""
    stated, header = sample.request.separator, sample.request.header
    if len(header) == 1:
        return ONE_COLUMN
    if header:
        options = [*(stated or ""), *_SEPARATORS, " "]
        fitting = (option for option in options if sample.width(option) == len(header))
        return next(fitting, None) or stated or _found(sample)
    if stated and sample.fit(stated) and sample.has_heading(stated):
        return stated
    found = _found(sample)
    is_plain = found == ONE_COLUMN or sample.has_heading(found)
    return stated if stated and sample.fit(stated) and not is_plain else found


def _found(sample: Sample) -> str:
    if sample.lines and (hint := re.fullmatch(r"sep=(.)", sample.lines[0].rstrip("\r\n"))):
        return hint[1]
    present = (separator for separator in _SEPARATORS if any(separator in line for line in sample.lines))
    best = max(present, key=lambda separator: (sample.has_heading(separator), sample.fit(separator)), default=",")
    first = next(filter(any, sample.records(best)), [])
    if len(first) == 1 and sample.knows(first) and not any(map(sample.knows, sample.records(best)[1:])):
        return ONE_COLUMN
    if sample.fit(best) or not sample.fit(" "):
        return best
    # Spaces part the columns of numeric text, but not the words of a lone column of names.
    spaced = [record for record in sample.records(" ") if record and not record[0].startswith("#")]
    named = any(len(record) > 1 and sample.knows(record) for record in spaced[:1])
    return " " if named or all(is_number(cell) for record in spaced[-2:] for cell in record) else best

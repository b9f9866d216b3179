"""Finding the header and separator of a text file or sheet, and loading the rows under the header.

The header may lie under a title, or be absent. These rules are frozen: what they cannot tell, the user states with
`header` and `separator`.
"""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.files import EmptyFileError, LoadedFile, Request, clean_column_names, heading_of
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import counted

SAMPLE_RECORDS = 100
_LONGEST_NUMBER = 1000  # characters; the largest float has 309 digits
_NUMBER = re.compile(r"[-+\u2212]?(([0-9]+([.,][0-9]*)?|[.,][0-9]+)(e[-+]?[0-9]+)?|inf|infinity|nan)", re.IGNORECASE)
ONE_COLUMN = "\x1f"  # no text holds it, so cells may hold a comma or several labels
_SEPARATORS = "\t;,|"  # on a tie the earlier wins, since a comma may be a decimal one


class Header(NamedTuple):
    """The column names of a text file or sheet, and where its rows start."""

    body: int  # the first record under it
    names: list[str]
    title_lines: int
    headerless: bool = False
    stated_classes: tuple[str, ...] = ()
    doubt: DataError | None = None  # as in `LoadedFile`
    opens_with_zero: bool = False
    place: str = ""

    @property
    def last_named(self) -> int:
        """The index of the last column that has a heading. A row that ends before it is short."""
        return max((index for index, name in enumerate(self.names) if heading_of(name)), default=0)


def is_number(cell: str) -> bool:
    """Whether a cell is written as a number, with a decimal point or a decimal comma.

    >>> is_number("0,95"), is_number("1e-3"), is_number("95%")
    (True, True, False)
    """
    return len(cell) <= _LONGEST_NUMBER and _NUMBER.fullmatch(cell) is not None


def usual_width(records: Sequence[list[str]]) -> tuple[int, int]:
    """Return the commonest number of fields, and how many records have it."""
    widths = Counter(len(record) for record in reversed(records) if any(record))
    return widths.most_common(1)[0] if widths else (0, 0)


def find_header(records: Sequence[list[str]], request: Request, place: Callable[[int], str]) -> Header:
    """Find the header among the first records of a file, whose cells are stripped.

    `place` names a record for messages.

    >>> from pathlib import Path
    >>> request = Request(Path("s.csv"), "s.csv", known_columns=frozenset(["label", "score"]))
    >>> header = find_header([["Run 7"], ["label", "score"], ["1", "0.9"], ["0", "0.2"]], request, str)
    >>> header.names, header.body, header.title_lines
    (['label', 'score'], 2, 1)
    """
    filled = {index: record for index, record in enumerate(records) if any(record)}
    if not filled:
        raise EmptyFileError(request.name)
    width = usual_width(records)[0]
    _check_width(max(filled.values(), key=len), request)
    if request.header:
        return _stated_header(filled, width, request, place)

    named = _find_named_record(filled, width, request)
    index = _first_full_record(filled) if named is None else named
    title_lines = sum(other < index for other in filled)
    body = [record for other, record in filled.items() if other > index]
    if named is None and _is_data_record(filled[index], body, request):
        if width == 2 and any(re.fullmatch("0[0-9]+", record[-1]) for record in filled.values()):
            raise DataError(f"{place(index)}: this may be one column with decimal commas. Use decimal points.")
        above = _strip_comment_mark(filled[index - 1]) if index - 1 in filled else []
        return Header(
            body=index,
            names=[str(column) for column in range(width)],
            title_lines=title_lines,
            headerless=True,
            stated_classes=tuple(above),
            opens_with_zero=filled[index] == ["0"],
        )

    names = _strip_comment_mark(filled[index])
    if not request.knows(names[:1]):
        names = filled[index]  # the # is part of a name
    doubt = _header_doubt(names, body, request, place(index))
    if doubt and len(set(names)) < len(names):
        raise doubt
    names = clean_column_names(_add_missing_heading(names, body), place(index))
    return Header(index + 1, names, title_lines, doubt=doubt, place=place(index))


def _add_missing_heading(names: list[str], body: list[list[str]]) -> list[str]:
    """Add a blank heading if every row has one more field than the header."""
    if not body or any(len(record) != len(names) + 1 for record in body):
        return names
    if not any(record[-1] for record in body):  # each row ends with a separator
        return [*names, ""]
    if len({record[0] for record in body}) == len(body) > 1 and not _may_have_decimal_commas(body):  # R's row names
        return ["", *names]
    return names


def _check_width(record: list[str], request: Request) -> None:
    """Refuse a record with too many columns. With a pattern for the labels, each class may have two."""
    if len(record) > limits.MAX_CLASSES:
        others = sum(not cell or cell.lower() in request.known_columns for cell in record)
        per_class = 2 if any("{class}" in name for name in request.text_columns) else 1
        limits.check_columns((len(record) - others) // per_class, request.name)


def _stated_header(filled: dict[int, list[str]], width: int, request: Request, place: Callable[[int], str]) -> Header:
    """Return the header that the config states.

    Comments above the rows are skipped, and so is a line with the same names.
    """
    names = list(request.header)
    index = next((index for index, record in filled.items() if not record[0].startswith("#")), min(filled))
    if not any(len(names) <= len(record) and not any(record[len(names) :]) for record in filled.values()):
        raise DataError(
            f"{place(index)}: the rows have {counted(width, 'field')}, and `{request.header_key}` names {len(names)}. "
            "Name every column, in order; or set `separator`, if the rows were split wrongly."
        )
    is_written = [cell.lower() for cell in filled[index]] == [name.lower() for name in names]
    return Header(index + 1 if is_written else index, names, sum(other < index for other in filled))


def _header_doubt(names: list[str], body: list[list[str]], request: Request, place: str) -> DataError | None:
    """Return the error to show if the file proves unusable: that it seems to lack a header, or to be split by spaces.

    This never changes how the file is read.
    """
    words = names[0].split() if len(names) == 1 else []
    rows = [record[0].split() for record in body]
    spaced = len(words) > 1 and bool(rows) and all(len(row) == len(words) for row in rows)
    if spaced:
        names, body = words, rows
    key = request.header_key
    if _headings_look_like_data(names, body, request):
        return DataError(
            f"{place}: this file seems to have no header, since this line looks like data. "
            f"Name its {counted(len(names), 'column')} in order, with `{key}: [NAME, ...]`."
        )
    if spaced:
        return DataError(f"{place}: it was read as one column. If spaces part its columns, set `separator: space`.")
    return None


def _headings_look_like_data(names: list[str], body: list[list[str]], request: Request) -> bool:
    """Whether some heading is like the cells under it, and none is plainly a name."""
    alike = False
    for name, *cells in zip(names[:100], *(record for record in body if len(record) == len(names)), strict=False):
        if name in cells or (is_number(name) and not name.isdigit() and bool(cells) and is_number(cells[0])):
            alike = alike or bool(name)
        elif not name or (name.lower() in request.known_columns and not is_number(name)):
            return False
    return alike


def _may_have_decimal_commas(body: list[list[str]]) -> bool:
    """Whether an extra field may come from a decimal comma, because no cell has a decimal point."""
    return not any("." in cell and is_number(cell) for record in body for cell in record)


def _strip_comment_mark(record: list[str]) -> list[str]:
    """Remove the # that `numpy.savetxt` puts before its header."""
    if record[0] == "#" and len(record) > 2:
        return record[1:]
    return [record[0].removeprefix("#").strip(), *record[1:]]


def _filled_width(record: list[str]) -> int:
    """Count the columns that a record fills. A blank before a lone heading counts, since it heads an index."""
    filled = sum(1 for cell in record if cell)
    return filled + 1 if len(record) == 2 and not record[0] else filled


def _find_named_record(filled: dict[int, list[str]], width: int, request: Request) -> int | None:
    """Return the index of the first wide record that names an expected column, if there is one."""
    least = min(2, width, max(map(_filled_width, filled.values())))
    wide = [index for index, record in filled.items() if len(record) >= width - 1 and _filled_width(record) >= least]
    named: list[int] = []
    for rank, index in enumerate(wide):
        record = filled[index]
        if rank and (width == 1 or any(is_number(cell) and not cell.isdigit() for cell in record)):
            break  # the data has begun, and a class may well be called `target`
        if request.knows(_strip_comment_mark(record)):
            named.append(index)
    # A comment is the header only where nothing else is.
    return next((index for index in named if not filled[index][0].startswith("#")), named[0] if named else None)


def _first_full_record(filled: dict[int, list[str]]) -> int:
    """Return the index of the first record that is neither a comment nor a title."""
    plain = {index: record for index, record in filled.items() if not record[0].startswith("#")} or filled
    most = max(map(_filled_width, plain.values()))
    return next(
        index
        for index, record in plain.items()
        if _filled_width(record) >= max(most - 1, min(2, most)) or all(is_number(cell) for cell in record if cell)
    )


def _is_data_record(record: list[str], rest: list[list[str]], request: Request) -> bool:
    """Whether the first record is a row of data, so that the file has no header."""
    if len(record) == 1 and not is_number(record[0]):
        return request.bare_column == "label" and record in rest
    if not record[0] or not all(is_number(cell) for cell in record if cell):
        return False
    # pandas heads the columns of a bare array 0, 1, 2.
    counting = record == [str(column) for column in range(len(record))]
    named = counting or (len(set(record)) == len(record) > 1 and all(cell.isdigit() for cell in record))
    whole_rows = sum(all(cell.lstrip("-").isdigit() for cell in other) for other in rest)
    return not (named and rest and (not whole_rows or (counting and len(record) > 2)))


def split_records(lines: Iterable[str], separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    """Yield each record with the number of its last line. A space as the separator stands for any run of blanks."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, record) for record in reader)


class FirstLines:
    """The first lines of a file, parsed once for each separator that is tried."""

    def __init__(self, lines: list[str], request: Request) -> None:
        self.lines, self.request = lines, request
        self.parsed = cache(self._parse)

    def _parse(self, separator: str) -> list[tuple[int, list[str]]]:
        """Split the lines into records of stripped cells, each with the number of its last line."""
        for line in self.lines:  # parsing millions of cells would take too long
            unquoted = "".join(line.split('"')[::2])
            padding = 2 * unquoted.count("  ") if separator == " " else 0
            if unquoted.count(separator) - padding > 3 * limits.MAX_CLASSES:
                limits.check_columns(unquoted.count(separator) + 1, self.request.name)
        records = split_records((line.replace("\0", "") for line in self.lines), separator, strict=False)
        return [(end, [cell.strip() for cell in record]) for end, record in records]

    def records(self, separator: str) -> list[list[str]]:
        """Return the records that this separator gives."""
        return [record for _, record in self.parsed(separator)]

    def width(self, separator: str) -> int:
        """Return the commonest number of fields under this separator."""
        return usual_width(self.records(separator))[0]

    def fit(self, separator: str) -> int:
        """Count the records of the commonest width, or return 0 if this separator does not split them."""
        width, times = usual_width(self.records(separator))
        return times if width > 1 else 0

    def has_heading(self, separator: str) -> bool:
        """Whether this separator gives a wide record that names an expected column.

        Cells of running text may hold a separator more regularly than the rows do, but the header does not.
        """
        least = max(2, self.width(separator) - 1)
        return any(self.request.knows(record) for record in self.records(separator) if len(record) >= least)


def choose_separator(first_lines: FirstLines) -> str:
    """Return the separator of a file: the stated one where it fits, or else the detected one.

    The `separator` key serves the scores and the truth alike, so a file that plainly has another keeps its own.
    """
    stated, header = first_lines.request.separator, first_lines.request.header
    if len(header) == 1:
        return ONE_COLUMN
    if header:
        for option in [*(stated or ""), *_SEPARATORS, " "]:
            if first_lines.width(option) == len(header):
                return option
        return stated or _detect_separator(first_lines)
    if stated and first_lines.fit(stated) and first_lines.has_heading(stated):
        return stated
    found = _detect_separator(first_lines)
    is_plain = found == ONE_COLUMN or first_lines.has_heading(found)
    return stated if stated and first_lines.fit(stated) and not is_plain else found


def _detect_separator(first_lines: FirstLines) -> str:
    if first_lines.lines and (hint := re.fullmatch(r"sep=(.)", first_lines.lines[0].rstrip("\r\n"))):
        return hint[1]
    present = (separator for separator in _SEPARATORS if any(separator in line for line in first_lines.lines))
    best = max(
        present, key=lambda separator: (first_lines.has_heading(separator), first_lines.fit(separator)), default=","
    )
    knows, records = first_lines.request.knows, first_lines.records(best)
    first = next(filter(any, records), [])
    if len(first) == 1 and knows(first) and not any(map(knows, records[1:])):
        return ONE_COLUMN
    if first_lines.fit(best) or not first_lines.fit(" "):
        return best
    # Spaces part the columns of numeric text, but not the words of a lone column of names.
    spaced = [record for record in first_lines.records(" ") if record and not record[0].startswith("#")]
    named = any(len(record) > 1 and knows(record) for record in spaced[:1])
    return " " if named or all(is_number(cell) for record in spaced[-2:] for cell in record) else best


def load_rows(frame: pl.DataFrame, header: Header, request: Request, locate: Callable[[int], str]) -> LoadedFile:
    """Make a `LoadedFile` of the rows under a header. Empty rows are counted and dropped."""
    columns = frame.get_columns()
    all_text = all(column.dtype == pl.String for column in columns)
    if all_text and len(columns) > 1 and not all(map(is_number, header.names)):
        _refuse_repeated_header(columns, locate)

    kept: Ints | None = None
    height_with_empty = frame.height
    if all_text or any(column.null_count() for column in columns):
        empty = empty_rows(columns)
        if empty.any():
            kept = np.flatnonzero(~empty.to_numpy())
            frame = frame[kept]
    if header.headerless:
        matrix = pl.first() if frame.width == 1 else pl.concat_arr(pl.all())
        frame = frame.select(matrix.alias(request.bare_column))
    return LoadedFile(
        request.name,
        frame,
        frame.height,
        locate=locate if kept is None else lambda row: locate(int(kept[row])),
        left_out={"lines above the header": header.title_lines, "empty rows": height_with_empty - frame.height},
        headerless=header.headerless,
        stated_classes=header.stated_classes,
        doubt=header.doubt,
        header_place=header.place,
        opens_with_zero=header.opens_with_zero,
    )


def _refuse_repeated_header(columns: list[pl.Series], locate: Callable[[int], str]) -> None:
    """Refuse a row that repeats the whole header. One cell alone may well equal its heading, as `target` does."""
    rows = pl.Series(np.arange(len(columns[0])))
    for column in reversed(columns):
        # A pasted file brings its byte order mark, and `numpy.savetxt` its #.
        cells = column.gather(rows).fill_null("").str.strip_chars(' \t\ufeff"#').str.normalize("NFC")
        rows = rows.filter(cells == heading_of(column.name).strip(' "#'))
        if rows.is_empty():
            return
    raise DataError(
        f"{locate(rows[0])}: the header is repeated here, as when files are pasted together. "
        "Remove this line, or list the files under `scores`."
    )


def empty_rows(columns: list[pl.Series]) -> pl.Series:
    """Mark the rows in which every cell is blank."""
    if len(columns) == 1:
        return columns[0].is_null()  # a quoted "" is how a lone column holds a blank cell
    empty = pl.repeat(True, len(columns[0]), eager=True)
    for column in sorted(columns, key=lambda column: column.dtype == pl.String):  # numbers are quicker to test
        empty &= column.str.strip_chars().fill_null("") == "" if column.dtype == pl.String else column.is_null()
        if not empty.any():
            break
    return empty

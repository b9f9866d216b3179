"""Opening a layer's files as one `Table`, in which every row can say where it came from."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from pytest_shipgate.config.source import FileSettings
from pytest_shipgate.dataset import Coded
from pytest_shipgate.errors import DataError
from pytest_shipgate.functions import split_function
from pytest_shipgate.read import limits
from pytest_shipgate.read.binary import read_arrow, read_arrow_stream, read_excel, read_numpy, read_parquet
from pytest_shipgate.read.cells import as_text, encode, holds_one_each, looks_numeric, refuse_huge_cells
from pytest_shipgate.read.files import (
    USE_A_FUNCTION,
    EmptyFileError,
    ExpectedColumns,
    LoadedFile,
    Request,
    heading_of,
    is_unnamed,
    translate_errors,
)
from pytest_shipgate.read.folders import FoundFiles, find_files, is_part
from pytest_shipgate.read.json import read_json
from pytest_shipgate.read.nested import (
    add_path_columns,
    convert_printed_lists,
    convert_spark_vectors,
    is_path_into,
)
from pytest_shipgate.read.objects import read_function
from pytest_shipgate.read.text import read_delimited
from pytest_shipgate.stats.arrays import Ints
from pytest_shipgate.text import listed, printable, quoted

_READER_BY_MAGIC = {b"PAR1": read_parquet, b"ARROW1": read_arrow, b"\x93NUMPY": read_numpy}
_READER_BY_SUFFIX = {
    **dict.fromkeys((".parquet", ".pq"), read_parquet),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), read_arrow_stream),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json),
    **dict.fromkeys((".xlsx", ".xlsm"), read_excel),
    ".npz": read_numpy,
}
_REFUSED_SUFFIXES = (
    *(".pkl", ".pickle", ".joblib", ".pt", ".pth", ".rds", ".rdata"),
    *(".db", ".sqlite", ".sqlite3", ".duckdb", ".h5", ".xls", ".ods", ".zip", ".bz2", ".xz", ".zst"),
)


class Table:
    """The rows of one or more files, read a column at a time. `rows` selects some of them.

    >>> frame = pl.DataFrame({"label": ["cat", "dog", "cat"]})
    >>> table = Table([LoadedFile("s.csv", frame, 3, lambda row: f"s.csv:{row + 2}")]).take(np.array([1, 2]))
    >>> table.texts("label").to_list(), table.place(0)
    (['dog', 'cat'], 's.csv:3')
    """

    def __init__(self, parts: Sequence[LoadedFile], rows: Ints | None = None) -> None:
        self.parts, self.rows = parts, rows
        self.name = parts[0].name + (f" and {len(parts) - 1} more" if len(parts) > 1 else "")
        self.headerless = parts[0].headerless
        self._edges = [0, *accumulate(part.height for part in parts)]
        self.height = self._edges[-1] if rows is None else len(rows)
        self.inputs: list[Path] = []  # the files, with those that held no rows
        self.skipped: dict[str, int] = {}  # how many were not read, by reason
        self._coded: dict[str, Coded] = {}
        self._texts: dict[str, pl.Series] = {}

    @cached_property
    def schema(self) -> dict[str, pl.DataType]:
        """The type of each column. Files whose columns differ are refused."""
        first, *others = (part.schema for part in self.parts)
        for part, schema in zip(self.parts[1:], others, strict=True):
            if odd := [column for column in set(first) ^ set(schema) if not is_unnamed(column)]:
                raise DataError(
                    f"{part.name}: its columns differ from those of {self.parts[0].name}; only one has "
                    f"{listed(sorted(odd))}. Give the files the same columns, or narrow the glob."
                )
        return {column: dtype for column, dtype in first.items() if all(column in schema for schema in others)}

    @property
    def left_out(self) -> Counter[str]:
        """How many rows and files were left out, by reason."""
        total = Counter(self.skipped)
        for part in self.parts:
            total += Counter(part.left_out)
        return total

    def refuse_repeats(self, used: Collection[str]) -> None:
        """Refuse a heading that stands twice, if its column or a path into it is used."""
        for part in self.parts:
            for heading in filter(None, map(heading_of, filter(is_unnamed, part.schema))):
                if heading in used or any(is_path_into(name, heading) and name in used for name in part.path_columns):
                    raise DataError(
                        f"{part.header_place or part.name}: the header has {quoted(heading)} twice. "
                        "Rename or remove the repeated column."
                    )

    def with_blank_rows(self, filled: pl.DataFrame, locate: Callable[[int], str]) -> Table:
        """Return this table with more rows at its end, which are blank but for the `filled` columns."""
        blank = [pl.Series(name, dtype=pl.Null).clear(filled.height) for name in self.schema if name not in filled]
        part = LoadedFile(self.name, filled.hstack(blank), filled.height, locate)
        added = self._edges[-1] + np.arange(filled.height)
        table = Table([*self.parts, part], None if self.rows is None else np.concatenate([self.rows, added]))
        table.name, table.schema = self.name, self.schema
        return table

    def take(self, rows: Ints) -> Table:
        """Return a table of some of these rows. Nothing is read yet."""
        taken = Table(self.parts, rows if self.rows is None else self.rows[rows])
        taken.name, taken.schema = self.name, self.schema
        return taken

    def head(self, count: int) -> Table:
        """Return a table of the first rows. Only as much of a file is read as they need."""
        return self.take(np.arange(min(count, self.height)))

    def place(self, row: int) -> str:
        """Return a row's file and line, for a message."""
        row = row if self.rows is None else int(self.rows[row])
        part = bisect_right(self._edges, row) - 1
        return self.parts[part].locate(row - self._edges[part])

    def error(self, row: int, message: str) -> DataError:
        """Return an error about one row, which starts with its place."""
        return DataError(f"{self.place(int(row))}: {message}")

    def files(self) -> Coded:
        """Return each row's file."""
        part = np.repeat(np.arange(len(self.parts)), np.diff(self._edges))
        used, codes = np.unique(part if self.rows is None else part[self.rows], return_inverse=True)
        return Coded(codes, [self.parts[index].name for index in used])

    def fetch(self, columns: Sequence[str]) -> list[pl.Series]:
        """Read several columns."""
        end = self._edges[-1] if self.rows is None else int(self.rows.max(initial=0)) + 1
        frames = [
            part.select(columns, None if start + part.height <= end else end - start)
            for part, start in zip(self.parts, self._edges, strict=False)
            if start < max(end, 1)
        ]
        with translate_errors(self.name):
            frame = frames[0] if len(frames) == 1 else _stack_frames(frames)
        found = (frame if self.rows is None else frame[self.rows]).get_columns()
        for cells in found:
            refuse_huge_cells(cells, self.place)
        return found

    def cells(self, column: str) -> pl.Series:
        """Read one column, as it is stored."""
        return self.fetch([column])[0]

    def texts(self, column: str) -> pl.Series:
        """Read one column as names, as `as_text` gives them."""
        if column not in self._texts:
            with translate_errors(self.name, [column]):
                self._texts[column] = as_text(self._plain(column))
        return self._texts[column]

    def coded(self, column: str, check_size: Callable[[int], None] | None = None) -> Coded:
        """Read one column as codes and distinct names. By default their number is held to the limit on classes."""
        if column not in self._coded:
            place = f"{self.name}, column {quoted(column)}"
            with translate_errors(self.name, [column]):
                cells = self._plain(column)
                self._coded[column] = encode(cells, check_size or (lambda size: limits.check_classes(size, place)))
        coded = self._coded[column]
        if check_size:
            check_size(len(coded.values))
        return coded

    def encode_classes(self, items: pl.Series) -> Coded:
        """Encode class names that came out of this table's list cells."""
        return encode(items, lambda size: limits.check_classes(size, self.name))

    def is_numeric(self, column: str) -> bool:
        """Whether a column holds numbers, or text that looks like them."""
        if self.schema[column] != pl.String:
            return self.schema[column].is_numeric()
        return looks_numeric(self.parts[0].select([column], 1000).to_series())

    def wraps_one_number(self, column: str) -> bool:
        """Whether each cell of a column is a list of one, which `as_numbers` reads as a number."""
        return holds_one_each(self.head(1000).cells(column)) and holds_one_each(self.cells(column))

    def sample(self, column: str) -> pl.Series:
        """Return the first cells of a column, as text."""
        return as_text(self.parts[0].select([column], 1000).to_series())

    def _plain(self, column: str) -> pl.Series:
        """Read one column, and refuse nested cells."""
        if self.schema[column].is_nested():
            raise DataError(f"{self.name}: {quoted(column)} must hold one plain value per row. Name another column.")
        return self.cells(column)


def _stack_frames(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Put the frames of several files under each other, although their column types may differ."""
    if any(frame.schema != frames[0].schema for frame in frames):
        frames = [pl.DataFrame([_loosen_type(cells) for cells in frame.get_columns()]) for frame in frames]
    return pl.concat(frames, how="vertical_relaxed", rechunk=False)


def _loosen_type(cells: pl.Series) -> pl.Series:
    """Give a column a type that can be stacked with the same column of other files."""
    if cells.null_count() == len(cells):  # blank throughout, so it takes the type of the others
        return pl.Series(cells.name, dtype=pl.Null).clear(len(cells))
    if isinstance(cells.dtype, pl.Array):  # as lists, matrices of unlike widths stack, and the odd row can be named
        return cells.cast(pl.List(cells.dtype.inner))
    return cells


def open_tables(
    scores: Sequence[str],
    truth: Sequence[str],
    files: FileSettings,
    expected: ExpectedColumns,
    bare_column: str,
    are_folds: bool,
) -> tuple[Table, Table | None]:
    """Open a layer's score files as one table, and its truth files as another.

    `bare_column` names what a score file without a header holds. Files that `are_folds` must each have rows.
    """
    text = frozenset(name.lower() for name in expected.text)
    known = text | {name.lower() for name in expected.scores}
    request = Request(
        path=files.folder,
        name="",
        encoding=files.encoding,
        sheet=files.sheet,
        text_columns=text,
        known_columns=known,
        bare_column=bare_column,
        header=files.header,
        separator=files.separator,
    )
    score_table = _open_table(find_files(scores, files.folder), request, expected, are_folds)
    if not truth:
        return score_table, None
    request = request._replace(bare_column="label", header=files.truth_header, header_key="truth_header")
    truth_table = _open_table(find_files(truth, files.folder), request, expected, are_folds)
    return score_table, _drop_pandas_heading(score_table, truth_table)


def _open_table(found: FoundFiles, template: Request, expected: ExpectedColumns, are_folds: bool) -> Table:
    """Read the files that were found as one table. The path of `template` is the folder that their names start from."""
    names, skipped = found
    loaded: dict[str, LoadedFile] = {}
    for name in names:
        request = template._replace(path=(template.path / name).absolute(), name=printable(name))
        try:
            file = read_function(name, template) if split_function(name)[1] else read_file(request)
            loaded[name] = _rename_pandas_heading(file, request)
        except EmptyFileError:
            if are_folds or not is_part(request.path) or (name == names[-1] and not loaded):
                raise
    filled = {name: file for name, file in loaded.items() if file.height}
    if empty := [file.name for file in loaded.values() if not file.height and (are_folds or not filled)]:
        raise DataError(f"{empty[0]}: it has no rows. Export the scores again.")
    parts = [_unpack_nested_cells(part, expected) for part in _add_folder_columns(filled)]
    table = Table(_add_omitted_columns(parts))
    limits.check_rows(table.height, table.name)
    table.inputs = [template.path / name for name in names if not split_function(name)[1]]
    table.inputs += [path for file in loaded.values() for path in file.code]
    blank = [name for name in names if name not in loaded]
    table.skipped = {
        f"hidden or temporary files and folders ({listed(skipped, 5)})": len(skipped),
        f"empty parts ({listed((Path(name).name for name in blank), 3)})": len(blank),
    }
    return table


def _unpack_nested_cells(file: LoadedFile, expected: ExpectedColumns) -> LoadedFile:
    """Add the columns that paths name, and convert vectors and printed lists."""
    with translate_errors(file.name):
        file = add_path_columns(file, sorted(expected.text | expected.scores | expected.numbers))
        return convert_printed_lists(convert_spark_vectors(file), expected)


def _rename_pandas_heading(file: LoadedFile, request: Request) -> LoadedFile:
    """Call a truth file's only column `label` if it is headed 0, as pandas heads an unnamed Series."""
    if not request.is_truth or "0" in request.text_columns or file.headerless:
        return file
    if [column for column in file.schema if not is_unnamed(column)] != ["0"]:
        return file
    return file._replace(frame=file.frame.rename({"0": "label"}), doubt=None)


def _drop_pandas_heading(scores: Table, truth: Table) -> Table:
    """Drop a first line of 0 from each truth file, if the truth is then as long as the scores.

    Above integer labels, pandas' heading 0 looks like one more label. Only the number of scores can tell.
    """
    if not all(part.opens_with_zero for part in truth.parts) or truth.height - len(truth.parts) != scores.height:
        return truth

    def without_first_row(file: LoadedFile) -> LoadedFile:
        left_out = {**file.left_out, "first lines of the truth, 0, taken as pandas' heading": 1}
        return file._replace(
            frame=file.frame.slice(1),
            height=file.height - 1,
            locate=lambda row: file.locate(row + 1),
            left_out=left_out,
        )

    table = Table([without_first_row(part) for part in truth.parts])
    table.inputs, table.skipped = truth.inputs, truth.skipped
    return table


@contextmanager
def explain_header_doubts(*tables: Table | None) -> Iterator[None]:
    """Put any doubt about a file's header in front of a later error.

    A file whose first row was taken for its header fails in a later stage, for a reason that would mislead.
    """
    try:
        yield
    except DataError as error:
        doubts = [table.parts[0].doubt for table in tables if table and table.parts[0].doubt]
        if not doubts:
            raise
        later = str(error)
        for table in tables:
            if table and table.parts[0].doubt:
                later = _without_first_row(later, table)
        raise DataError(f"{' '.join(map(str, doubts))} As it was read, it fails: {later}") from None


def _without_first_row(message: str, table: Table) -> str:
    """Name columns by their number in a message, where their headings may be the cells of a row, and so its id."""
    part = table.parts[0]
    for number, (column, dtype) in enumerate(part.schema.items(), 1):
        shown = len(column) > 2 and quoted(column) in message and not dtype.is_nested()
        if shown and column not in table.sample(column):  # one that comes again is a class
            message = message.replace(quoted(column), f"column {number}")
    return message


def read_file(request: Request) -> LoadedFile:
    """Read one file of any supported format."""
    with translate_errors(request.name):
        read = _choose_reader(request)
        if request.header and read not in (read_delimited, read_excel):
            raise DataError(f"{request.name}: `{request.header_key}` is for a text file or a sheet. Remove the key.")
        return read(request)


def _choose_reader(request: Request) -> Callable[[Request], LoadedFile]:
    """Choose a file's reader by its first bytes, or else by its suffix."""
    with request.path.open("rb") as file:
        start = file.read(6)
    suffix = Path(request.path.name.lower().removesuffix(".gz")).suffix
    if not start:
        raise EmptyFileError(request.name)
    if start == b"versio":
        return read_delimited  # which knows a Git LFS pointer, whatever it stands for
    if suffix == ".py":
        raise DataError(f"{request.name}: name the function that returns the table, as in {request.name}::load.")
    if suffix in _REFUSED_SUFFIXES or start.startswith(b"\x80"):
        raise DataError(
            f"{request.name}: this kind of file is not read, and pickles never are. "
            f"Save the scores as CSV, Parquet, JSON Lines, .npy or .xlsx. {USE_A_FUNCTION}"
        )
    for magic, read in _READER_BY_MAGIC.items():
        if start.startswith(magic):
            return read
    return _READER_BY_SUFFIX.get(suffix, read_delimited)


def _add_folder_columns(files: Mapping[str, LoadedFile]) -> list[LoadedFile]:
    """Add the columns that a partitioned data set keeps in its folder names, as in `fold=3/part-0.csv`."""
    folders = [_folder_values(name) for name in files]
    parts = list(files.values())
    for key in dict.fromkeys(key for values in folders for key in values):
        # A folder that holds all of a layer's text files mostly names a run, as in `fold=0/predictions.csv`.
        varies = len({values.get(key) for values in folders}) > 1
        for index, (part, values) in enumerate(zip(parts, folders, strict=True)):
            if (varies or isinstance(part.frame, pl.LazyFrame)) and key.lower() not in map(str.lower, part.schema):
                cells = partial(pl.Series([values.get(key)], dtype=pl.String).new_from_index, 0, part.height)
                parts[index] = part.with_derived(key, pl.String(), cells)
    return parts


def _folder_values(name: str) -> dict[str, str | None]:
    """Return the `key=value` pairs among the folders of a path."""
    values: dict[str, str | None] = {}
    for folder in Path(name).parent.parts:
        if "=" in folder:
            key, value = map(unquote, folder.split("=", 1))
            values[key] = None if value == "__HIVE_DEFAULT_PARTITION__" else value
    return values


def _add_omitted_columns(parts: list[LoadedFile]) -> list[LoadedFile]:
    """Add the blank columns that some files lack: Spark writes no JSON key for a null, and a path may find none."""
    omit_blanks = all(part.omits_blanks for part in parts)
    columns: dict[str, pl.DataType] = {}
    for part in parts:
        schema = part.schema
        columns |= {column: schema[column] for column in (schema if omit_blanks else part.path_columns)}
    completed = []
    for part in parts:
        schema = part.schema
        for column in [column for column in columns if column not in schema]:
            part = part.with_column(column, pl.Series(dtype=columns[column]).clear(part.height))
        completed.append(part)
    return completed

"""From a layer's files to one table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from pytest_shipgate.config.file_keys import FileSettings
from pytest_shipgate.errors import DataError
from pytest_shipgate.read import limits
from pytest_shipgate.read.formats.discovery import Found, is_part, search
from pytest_shipgate.read.formats.loaded import EmptyFileError, LoadedFile, is_unnamed, reading
from pytest_shipgate.read.formats.readers import read_file
from pytest_shipgate.read.formats.source import ExpectedColumns, Request
from pytest_shipgate.read.table.parts import with_folder_columns, with_omitted_columns
from pytest_shipgate.read.table.paths import with_paths
from pytest_shipgate.read.table.printed import with_printed_lists
from pytest_shipgate.read.table.table import Table
from pytest_shipgate.read.table.vectors import with_vectors
from pytest_shipgate.text import listed, printable


def open_tables(
    scores: Sequence[str],
    truth: Sequence[str],
    files: FileSettings,
    expected: ExpectedColumns,
    bare_column: str,
    are_folds: bool,
) -> tuple[Table, Table | None]:
    """`bare_column` is what a score file without a header holds. Files that `are_folds` must each have rows."""
    text = frozenset(name.lower() for name in expected.text)
    known = text | {name.lower() for name in expected.scores}
    request = Request(
        files.folder, "", files.encoding, files.sheet, text, known, bare_column, files.header, files.separator
    )
    score_table = _open(search(scores, files.folder), request, expected, are_folds)
    if not truth:
        return score_table, None
    request = request._replace(bare_column="label", header=files.truth_header, header_key="truth_header")
    return score_table, _fitted_to(score_table, _open(search(truth, files.folder), request, expected, are_folds))


def _open(found: Found, template: Request, expected: ExpectedColumns, are_folds: bool) -> Table:
    """The path of `template` is the folder that the names start from."""
    names, skipped = found
    loaded: dict[str, LoadedFile] = {}
    for name in names:
        request = template._replace(path=(template.path / name).absolute(), name=printable(name))
        try:
            loaded[name] = _without_pandas_heading(read_file(request), request)
        except EmptyFileError:
            if are_folds or not is_part(request.path) or (name == names[-1] and not loaded):
                raise
    filled = {name: file for name, file in loaded.items() if file.height}
    if empty := [file.name for file in loaded.values() if not file.height and (are_folds or not filled)]:
        raise DataError(f"{empty[0]}: it has no rows. Export the scores again.")
    parts = [_with_plain_columns(part, expected) for part in with_folder_columns(filled)]
    table = Table(with_omitted_columns(parts))
    limits.check_rows(table.height, table.name)
    table.inputs = [template.path / name for name in names]
    blank = [name for name in names if name not in loaded]
    table.skipped = {
        f"hidden or temporary files and folders ({listed(skipped, 5)})": len(skipped),
        f"empty parts ({listed((Path(name).name for name in blank), 3)})": len(blank),
    }
    return table


def _with_plain_columns(file: LoadedFile, expected: ExpectedColumns) -> LoadedFile:
    with reading(file.name):
        file = with_paths(file, sorted(expected.text | expected.scores | expected.numbers))
        return with_printed_lists(with_vectors(file), expected)


def _without_pandas_heading(file: LoadedFile, request: Request) -> LoadedFile:
    """pandas heads an unnamed Series 0. In a truth file, that lone column can only be the label."""
    if not request.is_truth or "0" in request.known_columns or file.headerless:
        return file
    if [column for column in file.schema if not is_unnamed(column)] != ["0"]:
        return file
    return file._replace(frame=file.frame.rename({"0": "label"}), doubt=None)


def _fitted_to(scores: Table, truth: Table) -> Table:
    """Above integer labels, pandas' heading 0 looks like one more label. Only the number of scores can tell."""
    if not all(part.opens_with_zero for part in truth.parts) or truth.height - len(truth.parts) != scores.height:
        return truth

    def below(file: LoadedFile) -> LoadedFile:
        left_out = {**file.left_out, "first lines of the truth, 0, taken as pandas' heading": 1}
        return file._replace(
            frame=file.frame.slice(1),
            height=file.height - 1,
            locate=lambda row: file.locate(row + 1),
            left_out=left_out,
        )

    table = Table([below(part) for part in truth.parts])
    table.inputs, table.skipped = truth.inputs, truth.skipped
    return table


@contextmanager
def doubts_first(*tables: Table | None) -> Iterator[None]:
    """A file whose first row was taken for its header fails in some later stage, for a reason that would mislead."""
    try:
        yield
    except DataError as error:
        doubts = [table.parts[0].doubt for table in tables if table and table.parts[0].doubt]
        if not doubts:
            raise
        first, *others = (doubt.fixes[0] for doubt in doubts if doubt)
        fix = first._replace(
            along={other.key: "".join(map(str, other.candidates)) for other in others if other != first}
        )
        raise DataError(f"{' '.join(map(str, doubts))} As it was read, it fails: {error}", fix) from None

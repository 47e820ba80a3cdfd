"""The rows of a table's file, as text: CSV or TSV as spreadsheets save them, a list, JSON Lines, Parquet or Excel."""

import csv
import io
import math
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec

from expertgate.errors import DataError, ExpertGateError, Option, PictureError, short_cause
from expertgate.inputs.names import has_picture_suffix, printable
from expertgate.inputs.splits import plain_split
from expertgate.inputs.text import as_text
from expertgate.inputs.walking import Files
from expertgate.runtime.importing import require

MAX_TABLE_BYTES = 200 * 10**6  # About three million rows.
MAX_CELLS = 50_000_000
_DELIMITERS = ",;\t| "
_ROWS_TO_TRY = 100
_RESAVE = 'Save it as "CSV UTF-8".'
_SPLIT_IT = t"Split it, and learn the rest with {Option('add', True)}."


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: Callable[[], Iterator[Row]]
    """Those that hold anything, with their cells stripped."""
    title: str | None = None
    """Its own name, in a workbook of several."""
    guessed: str | None = None
    """The text's encoding, if that is a guess."""


def read_sheets(path: str, files: Files, is_file: Callable[[str], bool]) -> list[Sheet]:
    """Raises `DataError`. `is_file` says whether a cell is a file's path."""
    name, suffix = printable(path), path.lower().rpartition(".")[2]
    try:
        content = files.read(path, MAX_TABLE_BYTES)
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from error
    except PictureError as error:
        raise DataError(t"{name}: {error.cause}", error.remedy) from error
    if content is None:
        raise _too_large(name)
    if suffix == "xlsx":
        return _workbook(name, content)
    if suffix == "parquet":
        return [_parquet(name, content)]
    if (decoded := as_text(content)) is None or "\0" in decoded.text:
        where = (
            f", line {content.count(b'\n', 0, content.index(0)) + 1}: a NUL character, so it" if 0 in content else ""
        )
        raise DataError(f"{name}{where} is not text in an encoding that can be told.", _RESAVE)
    text = decoded.text.replace("\r\n", "\n").replace("\r", "\n")
    rows = _json_lines(name, text) if suffix in ("jsonl", "ndjson") else _delimited(name, text, is_file)
    return [Sheet(rows, guessed=decoded.guessed)]


def _delimited(name: str, text: str, is_file: Callable[[str], bool]) -> Callable[[], Iterator[Row]]:
    """Labels and file names hold commas and semicolons too, and a title may stand above the header. So the delimiter
    is the one that leaves most cells naming a file, and not the most regular one, which `csv.Sniffer` would take."""
    if declared := re.match(r'"?sep=(.)"?[,;\t ]*$', text.partition("\n")[0], re.IGNORECASE):
        return partial(_parse, name, text[declared.end() :], declared[1])

    def rows(text: str, delimiter: str) -> Iterator[Row]:
        return _listed(text, is_file) if delimiter == " " else _parse(name, text, delimiter)

    def fit(delimiter: str) -> tuple[int, int, int]:
        tried: list[Row] = []
        with suppress(DataError):
            tried.extend(islice(rows(text[: 10**6], delimiter), _ROWS_TO_TRY))
        parted = [row for row in tried if len(row.cells) > 1]
        named = sum(any(map(has_picture_suffix, row.cells)) for row in parted)
        # Spaces part nearly any text, so there they count for less.
        return sum(any(map(is_file, row.cells)) for row in tried), named, len(parted) // (1 + (delimiter == " "))

    return partial(rows, text, max(_DELIMITERS, key=fit))


def _parse(name: str, text: str, delimiter: str) -> Iterator[Row]:
    # Only a strict reader notices a quote that swallows the rest of the file, but it refuses padding after a quote.
    text = re.sub(f'" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for raw_cells in reader:
            cells = [cell.strip() for cell in raw_cells]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"{name}, line {line}: a quotation mark is not closed at the end of its cell."
        raise DataError(cause, "Close it or remove it.") from error


def _listed(text: str, is_file: Callable[[str], bool]) -> Iterator[Row]:
    """A path and a label with a space between them. Both may hold spaces too, so the path ends with its extension."""

    def lines() -> Iterator[tuple[int, str, list[str]]]:
        every = ((number, line.strip(), line.split()) for number, line in enumerate(io.StringIO(text), 1))
        return (one for one in every if one[2] and not one[1].startswith("#"))

    are_columns = _are_columns([found for _, _, found in islice(lines(), _ROWS_TO_TRY)])
    for number, line, found in lines():
        end = next((at for at, word in enumerate(found, 1) if has_picture_suffix(word)), 1)
        if are_columns:
            yield Row(number, found)
        elif end == len(found) and not is_file(" ".join(found[1:])):
            yield Row(number, [line])
        else:
            end = 1 if end == len(found) else end
            start = end - 1 if end > 1 and not is_file(" ".join(found[:end])) and is_file(found[end - 1]) else 0
            rest = found[end:]
            are_numbers = all(re.fullmatch(r"-?[\d.]+", word) for word in rest)
            yield Row(
                number, [*found[:start], " ".join(found[start:end]), *(rest if are_numbers else [" ".join(rest)])]
            )


def _are_columns(lines: list[list[str]]) -> bool:
    """Whether every space parts two cells: the lines have as many words each, under a header or ending in splits."""
    if len({len(line) for line in lines}) != 1 or len(lines) < 2:
        return False
    has_header = has_picture_suffix(lines[1][0]) and not any(map(has_picture_suffix, lines[0]))
    return has_header or (has_picture_suffix(lines[0][0]) and all(plain_split(line[-1]) for line in lines))


def _json_lines(name: str, text: str) -> Callable[[], Iterator[Row]]:
    with _as(name, "JSON Lines, with one object on each line"):
        records = msgspec.json.Decoder(dict[str, Any]).decode_lines(text)
    header = list(dict.fromkeys(chain.from_iterable(records)))
    _check_cells(name, len(header) * len(records))
    return lambda: _rows(chain([header], ([record.get(key) for key in header] for record in records)), 0)


def _parquet(name: str, content: bytes) -> Sheet:
    parquet = require("pyarrow.parquet", "parquet")
    with _as(name, "a Parquet file"):
        file = parquet.ParquetFile(io.BytesIO(content))
        _check_cells(name, file.metadata.num_rows * file.metadata.num_columns)
        if any(column.path.endswith(".bytes") for column in file.schema):
            remedy = "In Python, give datasets.load_dataset('parquet', data_files=...) as the data."
            raise DataError(f"{name} holds the pictures themselves, and not their paths.", remedy)
        if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > MAX_TABLE_BYTES:
            raise _too_large(name)
        columns = file.read().to_pydict()
    return Sheet(lambda: _rows(chain([list(columns)], zip(*columns.values(), strict=True)), 0))


def _workbook(name: str, content: bytes) -> list[Sheet]:
    from python_calamine import load_workbook

    with _as(name, "an Excel workbook without a password"):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            if sum(member.file_size for member in packed.infolist()) > MAX_TABLE_BYTES:
                raise _too_large(name)
        with load_workbook(io.BytesIO(content)) as book:
            sheets = [book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names]
        _check_cells(name, sum(sheet.total_height * sheet.total_width for sheet in sheets))
        found = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in sheets if sheet.height}
    return [Sheet(partial(_rows, rows, 1), title if len(found) > 1 else None) for title, rows in found.items()]


def _rows(rows: Iterable[Sequence[object]], first: int) -> Iterator[Row]:
    return (Row(line, cells) for line, row in enumerate(rows, first) if any(cells := [_text(value) for value in row]))


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, list) and len(value) < 2:
        return _text(value[0]) if value else ""
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _check_cells(name: str, cells: int) -> None:
    if cells > MAX_CELLS:
        raise DataError(f"{name} has more than {MAX_CELLS:,} cells.", _SPLIT_IT)


def _too_large(name: str) -> DataError:
    return DataError(f"{name} is larger than {MAX_TABLE_BYTES // 10**6} MB, or unpacks to more.", _SPLIT_IT)


@contextmanager
def _as(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except ExpertGateError, MemoryError:
        raise
    except Exception as error:  # Each library has errors of its own.
        raise DataError(f"{name} cannot be read as {what}: {short_cause(error)}.", "Export it again.") from error

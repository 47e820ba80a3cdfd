"""The rows of a CSV or TSV file, as spreadsheets save them."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from expertgate.errors import DataError, Option
from expertgate.inputs.names import printable

MAX_TABLE_BYTES = 200 * 10**6  # About three million rows.
_DELIMITERS = ",;\t|"
_ROWS_TO_TRY = 100
_RESAVE = 'Save it as "CSV UTF-8".'


@dataclass(frozen=True)
class Row:
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(table: Path, is_file: Callable[[str], bool]) -> list[Row]:
    """The rows that hold anything, with their cells stripped.

    Labels and file names hold commas and semicolons too, so the delimiter is the one that leaves most cells naming a
    file, not the one that is most common.
    """
    text = _read_text(table)
    if declared := re.match(r'"?sep=(.)"?[,;\t ]*$', text.partition("\n")[0], re.IGNORECASE):
        return list(_parse(table, text[declared.end() :], declared[1]))

    def fit(delimiter: str) -> tuple[int, int]:
        rows: list[Row] = []
        with suppress(DataError):
            rows.extend(islice(_parse(table, text, delimiter), _ROWS_TO_TRY))
        return sum(any(map(is_file, row.cells)) for row in rows), sum(len(row.cells) > 1 for row in rows)

    return list(_parse(table, text, max(_DELIMITERS, key=fit)))


def _read_text(table: Path) -> str:
    name = printable(str(table))
    try:
        if table.stat().st_size > MAX_TABLE_BYTES:
            cause = f"{name} is larger than {MAX_TABLE_BYTES // 10**6} MB."
            raise DataError(cause, t"Split it, and learn the rest with {Option('add', True)}.")
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{name}, line {line}: the text is not UTF-8.", _RESAVE) from error
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.") from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise DataError(f"{name}, line {line}: a NUL character, which plain text never holds.", _RESAVE)
    return text


def _parse(table: Path, text: str, delimiter: str) -> Iterator[Row]:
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
        cause = f"{printable(str(table))}, line {line}: a quotation mark is not closed at the end of its cell."
        raise DataError(cause, "Close it or remove it.") from error

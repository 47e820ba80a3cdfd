"""Answers as a CSV file that a spreadsheet shows as it was written."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from expertgate.cli.outputs import writing
from expertgate.errors import DataError

# Where the list separator is not a comma, a spreadsheet ignores our quotes and starts a cell after any separator.
_FORMULA = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=[\t\r\n])')
# Text that a spreadsheet would turn into another number, or into a date.
_MISREAD = re.compile(r"0\d+|\d{12,}|\d+[eE][+-]?\d+|\d+\.\d*0|\d{1,2}([-/:]\d{1,2}){1,2}")


@contextmanager
def sheet(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Mapping[str, object]], None]]:
    """Make the file, and give a function that adds a row. A run that fails before its first row leaves no file."""
    with writing(path, "--csv"):
        with suppress(FileExistsError):  # A file is in the folder's place, which opening says more clearly.
            path.parent.mkdir(parents=True, exist_ok=True)
        try:
            # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            stream = path.open("x", encoding="utf-8-sig", errors="backslashreplace", newline="")
        except FileExistsError as error:
            cause = f"{path} exists, and --csv never overwrites."
            raise DataError(cause, "Remove it, or choose another name.") from error
    writer, started = csv.writer(stream), False

    def add(row: Mapping[str, object]) -> None:
        nonlocal started
        with writing(path, "--csv"):
            writer.writerow(cell(row.get(column)) for column in columns)
            stream.flush()
        started = True

    try:
        writer.writerow(columns)
        yield add
    finally:
        with suppress(OSError):  # Every row was flushed, so a full disk has been reported.
            stream.close()
        if not started:
            path.unlink(missing_ok=True)


def cell(value: object) -> str:
    """An apostrophe keeps text from being run as a formula or read as something else."""
    if isinstance(value, str):
        return f"'{value}" if _MISREAD.fullmatch(value) else _FORMULA.sub("'", value)
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)

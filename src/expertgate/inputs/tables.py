"""Examples from a table of path and label."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from copy import replace
from pathlib import Path, PureWindowsPath

from expertgate.errors import DataError, NoLabelsError
from expertgate.inputs.items import Examples, Item, file_item, unreadable_item
from expertgate.inputs.names import class_name, has_picture_suffix, printable
from expertgate.inputs.spreadsheets import Row, read_rows
from expertgate.inputs.walking import is_clutter

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")

# Matched against a heading in lower case, with everything but its letters removed.
_PATH_HEADING = re.compile(r"(image|img|picture|photo)?(file)?(path|name)?s?")
_LABEL_HEADING = re.compile(r"(label|class|classes|category|categories|target|species|tag)(name|id)?s?")
_GROUP_HEADING = re.compile(r"group(name|id)?s?")

_WHOLE = re.compile(r"(-?\d+([.,]0)?)?")
_ROWS_TO_SAMPLE = 100


def read_table(path: str, *, labelled: bool) -> Examples:
    return Examples.of(path, list(_Table(Path(path)).items(labelled=labelled)))


class _Table:
    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self.folder = path.parent
        self.spellings: dict[str, tuple[int, str]] = {}
        self.header, self.rows = self._split_header(read_rows(path, self._exists))

    def items(self, *, labelled: bool) -> Iterator[Item]:
        path_column = self._path_column()
        label_column = self._label_column(path_column) if labelled else None
        group_columns = [column for column in _matching(self.header, _GROUP_HEADING) if column != label_column]
        self._check_files_are_found(path_column)
        # pandas writes 3 as 3.0 once a column has a gap. Beside a 3.5, that is the class's own name.
        whole = label_column is not None and all(
            _WHOLE.fullmatch(row.cell(label_column)) or not self._names_picture(row.cell(path_column))
            for row in self.rows
        )
        seen: dict[str, tuple[int, str | None]] = {}
        for row in self.rows:
            cell, where = row.cell(path_column), f"{self.name}, line {row.line}"
            path = self._locate(cell)
            if any(is_clutter(part) for part in self._parts_that_count(cell)):
                continue
            # A total or a note under the table must not become a class.
            if not self._names_picture(cell):
                yield unreadable_item(where, f"'{cell}' is not a picture's path." if cell else "the row has no path.")
                continue
            label = None if label_column is None else self._label(row, label_column)
            if whole and label:
                label = re.sub(r"[.,]0$", "", label)
            if label == "":
                yield unreadable_item(path, f"it has no label in {where}. Fill it in.")
                continue
            first_line, first_label = seen.setdefault(os.path.normcase(os.path.normpath(path)), (row.line, label))
            if first_label != label:
                cause = f"{where}: {cell} is labelled '{label}', but line {first_line} says '{first_label}'."
                raise DataError(cause, "Keep one.")
            if first_line == row.line:
                yield replace(file_item(path, label), group=" ".join(map(row.cell, group_columns)).strip() or None)

    def _split_header(self, rows: list[Row]) -> tuple[list[str], list[Row]]:
        """Of the rows above the first picture, the header is the last with a usual heading, or else the last."""
        start = next((index for index, row in enumerate(rows) if any(map(self._names_picture, row.cells))), None)
        if start is None:
            cause = f"{self.name} lists no pictures."
            raise DataError(cause, "Give each row a picture's path, with its extension, and a label.")
        headings = [[re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells] for row in rows[:start]]
        for index in reversed(range(start)):
            if _matching(headings[index], _PATH_HEADING) or _matching(headings[index], _LABEL_HEADING):
                return headings[index], rows[index + 1 :]
        return headings[-1] if headings and sum(map(bool, headings[-1])) > 1 else [], rows[start:]

    def _path_column(self) -> int:
        sample = self.rows[:_ROWS_TO_SAMPLE]
        # A full path and a bare file name often sit side by side, and only one of them leads to the file.
        for test in (self._exists, has_picture_suffix):
            hits = Counter(column for row in sample for column, cell in enumerate(row.cells) if test(cell))
            columns = [column for column, count in hits.items() if 2 * count > max(hits.values())]
            if len(columns) > 1:
                columns = [column for column in columns if column in _matching(self.header, _PATH_HEADING)] or columns
            if len({tuple(self._locate(row.cell(column)) for row in sample) for column in columns}) == 1:
                return columns[0]
            if columns:
                break
        raise DataError(f"{self.name}: cannot tell which column holds the pictures.", "Head that one alone 'path'.")

    def _label_column(self, path_column: int) -> int:
        filled = {column for row in self.rows for column, cell in enumerate(row.cells) if cell} - {path_column}
        named = [column for column, heading in enumerate(self.header) if heading == "label"]
        columns = (
            named
            or _matching(self.header, _LABEL_HEADING)
            or sorted(filled - {*_matching(self.header, _GROUP_HEADING)} or filled)
        )
        if not filled.intersection(columns):
            raise NoLabelsError(f"{self.name} has no labels.", "Add a column headed 'label'.")
        if len(columns) > 1:
            numbers = " or ".join(str(column + 1) for column in columns)
            cause = f"{self.name}: the labels could be in column {numbers}."
            raise DataError(cause, "Head the right one alone 'label'.")
        return columns[0]

    def _label(self, row: Row, column: int) -> str:
        if self.header and any(row.cells[len(self.header) :]):
            cause = f"{self.name}, line {row.line}: more cells than the header has."
            raise DataError(cause, "Put quotation marks around a cell that holds the separator.")
        if "\n" in row.cell(column):
            raise DataError(f"{self.name}, line {row.line}: the label runs over a line break.", "Check its quotes.")
        label = class_name(" ".join(row.cell(column).split()))
        self._check_spelling(label, row.line)
        return label

    def _check_spelling(self, label: str, line: int) -> None:
        """Refuse "Robin" beside "robin", which is a slip. "A" beside "a" is an alphabet."""
        plain = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        first_line, first = self.spellings.setdefault(plain, (line, label))
        if first != label and len(plain) > 2:
            cause = f"{self.name}, line {line}: '{label}' is almost '{first}' of line {first_line}."
            raise DataError(cause, "Spell them alike, or rename one if they are two classes.")

    def _check_files_are_found(self, path_column: int) -> None:
        if not any(self._exists(row.cell(path_column)) for row in self.rows):
            row = next(row for row in self.rows if has_picture_suffix(row.cell(path_column)))
            path = printable(self._locate(row.cell(path_column)))
            cause = f"{self.name}: none of its pictures is found (line {row.line} leads to {path})."
            raise DataError(cause, "Write the paths relative to the table's folder.")

    @staticmethod
    def _parts_that_count(cell: str) -> list[str]:
        """What to search for clutter. A whole data set may live under a hidden folder such as ~/.cache."""
        path = PureWindowsPath(cell)  # It knows both separators, and drives.
        return [path.name] if path.anchor or ".." in path.parts else list(path.parts)

    def _names_picture(self, cell: str) -> bool:
        return has_picture_suffix(cell) or self._exists(cell)

    def _exists(self, cell: str) -> bool:
        return os.path.isfile(self._locate(cell))  # noqa: PTH113 (any cell may be tried, however long)

    def _locate(self, cell: str) -> str:
        """The file that a cell means, though the table and the folder may have been made on different systems."""
        portable = cell.replace("\\", "/")
        spellings = [portable]
        if not cell.isascii():
            spellings += [unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)]
        paths = [str(self.folder / spelling) for spelling in spellings]
        return next(filter(os.path.isfile, paths), paths[0])


def _matching(header: list[str], pattern: re.Pattern[str]) -> list[int]:
    return [column for column, heading in enumerate(header) if heading and pattern.fullmatch(heading)]

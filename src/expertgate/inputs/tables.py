"""Examples from one table of pictures and their labels."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from copy import replace
from functools import cached_property, partial
from itertools import chain, islice, zip_longest
from pathlib import PureWindowsPath
from typing import NamedTuple

from expertgate.errors import DataError, NoLabelsError, Text
from expertgate.inputs.columns import LABEL_HEADING, PATH_HEADING, Columns, Labelling, matching
from expertgate.inputs.hints import Hints
from expertgate.inputs.items import Examples, Item, Source, unreadable_item
from expertgate.inputs.locating import Pictures, from_folder
from expertgate.inputs.names import class_name, has_picture_suffix, last_name, printable
from expertgate.inputs.splits import SERVED_BY, Split, plain_split, split_of
from expertgate.inputs.spreadsheets import Row, Sheet, read_sheets
from expertgate.inputs.walking import Files, is_clutter, is_under
from expertgate.results.answers import Skipped
from expertgate.runtime.addresses import elsewhere, is_uri, local_path, shown

_WHOLE = re.compile(r"(-?\d+([.,]0)?)?")
_ROWS_TO_SAMPLE = 100
_ENOUGH_ROWS = 20  # A table may list more pictures than were downloaded.


class Entry(NamedTuple):
    row: Row
    path: str | None
    """None if the row names no picture."""
    exists: bool


def open_tables(path: str, files: Files, pictures: Pictures, hints: Hints) -> list[Table]:
    """One for each sheet. `pictures` are searched for names that are not paths from the table's folder."""
    spelled = partial(from_folder, os.path.dirname(path), files=files)  # noqa: PTH120 (it may be an address)
    sheets = read_sheets(path, files, lambda cell: spelled(cell)[1])
    return [Table(path, sheet, spelled, files, pictures, hints) for sheet in sheets]


class Table:
    """Only its first rows are parsed until more is asked of it."""

    def __init__(
        self,
        path: str,
        sheet: Sheet,
        spelled: Callable[[str], tuple[str, bool]],
        files: Files,
        pictures: Pictures,
        hints: Hints,
    ) -> None:
        self.path, self.name = path, printable(f"{path}[{sheet.title}]" if sheet.title else path)
        self.title = sheet.title or last_name(path).rpartition(".")[0]
        self.split = split_of(self.title)
        self._sheet, self._spelled, self._files, self._pictures, self._hints = sheet, spelled, files, pictures, hints
        self._under: dict[str, list[Entry]] = {}

    def lists_pictures(self) -> bool:
        """Whether its first rows name some, and not by chance."""
        first = list(islice(self._sheet.rows(), 10 * _ROWS_TO_SAMPLE))
        paths = [cell for row in first for cell in row.cells if has_picture_suffix(cell)]
        if 2 * len(paths) > len(first) or any(map(self._exists, paths)):
            return True
        columns = list(zip_longest(*(row.cells for row in first)))
        if columns[1:] and all(len(set(column)) == len(column) for column in columns):
            return False  # As in a list of the classes, whose numbers may be pictures' names too.
        hits = (sum(any(map(test, row.cells)) for row in first) for test in (self._exists, self._pictures.search))
        return any(count >= min(_ENOUGH_ROWS, max(1, len(first) / 2)) for count in hits)

    def entries(self, folder: str | None = None) -> list[Entry]:
        """All the rows, or all but those whose picture lies outside `folder`."""
        if folder is not None and folder not in self._under:
            self._under[folder] = [
                one for one in self._entries if not (one.path and one.exists) or is_under(one.path, folder)
            ]
        return self._entries if folder is None else self._under[folder]

    def splits(self, folder: str | None = None) -> set[Split]:
        """Those that its column of splits names, if they are several."""
        entries = self.entries(folder) if self.columns.split_column else []
        found = {self.columns.split(one.row) for one in entries if one.path}
        return set(filter(None, found)) if len(found) > 1 else set()

    def has_labels(self) -> bool:
        try:
            self.labelling  # noqa: B018
        except DataError as error:
            return not isinstance(error, NoLabelsError)
        return True

    @cached_property
    def labelling(self) -> Labelling:
        return self.columns.labelling()

    @cached_property
    def columns(self) -> Columns:
        rows = [one.row for one in self._entries if one.path]
        return Columns(self.name, self._body[0], rows, self._path_column[0], self._hints, is_one_split=bool(self.split))

    def read(self, split: Split, *, labelled: bool, folder: str | None = None) -> Examples:
        """The rows of `split`, if a column names splits, and otherwise all of them. Raises `DataError`."""
        entries, labelling = self.entries(folder), self.labelling if labelled else None
        source = Source(
            labelling and f"{labelling.where} of {self.name}", notes=tuple(self._notes()), tables=(self.path,)
        )
        if splits := self.splits(folder):
            split = self._choose(split, splits, entries, labelling)
            meant = [(one, self.columns.split(one.row)) for one in entries]
            entries = [one for one, own in meant if own == split or not one.path]
            others = [
                Skipped(printable(one.path), f"in {f'the {own}' if own else 'no'} split")
                for one, own in meant
                if one.path and own != split
            ]
            source = replace(source, split=f"{split}, by column {self.columns.split_column}", left_out=lambda: others)
        examples = Examples.of(self.name, list(self._items(entries, labelling)))
        if labelled and not examples.classes:
            raise NoLabelsError(f"{self.name} has no labels for these pictures.", "Fill them in.")
        return replace(examples, source=source)

    def _choose(self, split: Split, splits: set[Split], entries: list[Entry], labelling: Labelling | None) -> Split:
        if not (found := [one for one in SERVED_BY[split] if one in splits]):
            cause = f"{self.name} has no {split} split in column {self.columns.split_column}."
            raise DataError(cause, "Mark some rows so, or remove the column to use them all.")
        with_labels = {self.columns.split(one.row) for one in entries if labelling and labelling.of(one.row)}
        return next((one for one in found if one in with_labels), found[0])

    def _notes(self) -> Iterator[Text]:
        if self._sheet.guessed:
            guess = f"{self.name} is not Unicode, and was read as {self._sheet.guessed}."
            yield Text(f'{guess} If a name looks wrong, save it as "CSV UTF-8".')
        if column := self.columns.unread_splits:
            yield Text(f"column {column} does not say train, val or test, so the rows are not divided by it.")

    def _items(self, entries: list[Entry], labelling: Labelling | None) -> Iterator[Item]:
        # pandas writes 3 as 3.0 once a column has a gap. Beside a 3.5, that is the class's own name.
        whole = labelling and all(_WHOLE.fullmatch(labelling.of(one.row)) for one in self._entries if one.path)
        seen, spellings = dict[str, tuple[int, str | None]](), dict[str, tuple[int, str]]()
        for row, path, exists in entries:
            cell, where = row.cell(self._path_column[0]), f"{self.name}, line {row.line}"
            if path is None:  # A total or a note under the table must not become a class.
                reason = f"'{cell}' is not a picture's path or name." if cell else "the row has no path."
                yield unreadable_item(where, reason, "rows that name no picture")
                continue
            label = labelling and self._label(row, labelling.of(row), spellings)
            if whole and label:
                label = re.sub(r"[.,]0$", "", label)
            if label == "":
                yield unreadable_item(path, f"it has no label in {where}. Fill it in.", "without a label")
                continue
            first_line, first_label = seen.setdefault(os.path.normcase(os.path.normpath(path)), (row.line, label))
            if first_label != label:
                cause = f"{where}: {cell} is labelled '{label}', but line {first_line} says '{first_label}'."
                raise DataError(cause, "A picture has one class, not several: keep one.")
            if first_line == row.line:
                missing = "no such file or folder. Check the path.", "listed, but not there"
                item = self._files.item(path, label) if exists else unreadable_item(path, *missing)
                yield replace(item, label=label, group=self.columns.group(row))

    def _label(self, row: Row, cell: str, spellings: dict[str, tuple[int, str]]) -> str:
        if (header := self._body[0]) and any(row.cells[len(header) :]):
            cause = f"{self.name}, line {row.line}: more cells than the header has."
            raise DataError(cause, "Put quotation marks around a cell that holds the separator.")
        if "\n" in cell:
            raise DataError(f"{self.name}, line {row.line}: the label runs over a line break.", "Check its quotes.")
        # "Robin" beside "robin" is a slip. "A" beside "a" is an alphabet.
        label, plain = _spelling(cell)
        first_line, first = spellings.setdefault(plain, (row.line, label))
        if first != label and len(plain) > 2:
            cause = f"{self.name}, line {row.line}: '{label}' is almost '{first}' of line {first_line}."
            raise DataError(cause, "Spell them alike, or rename one if they are two classes.")
        return label

    @cached_property
    def _body(self) -> tuple[list[str], list[Row]]:
        """Of the rows above the first picture, the header is the last with a usual heading, or else the last."""
        rows = list(self._sheet.rows())

        def names_path(row: Row) -> bool:
            return any(map(has_picture_suffix, row.cells)) or any(map(self._exists, row.cells))

        def names_stem(row: Row) -> bool:  # A heading such as "0" may be a picture's name too.
            return any(map(self._pictures.search, row.cells)) and not matching(row.cells, PATH_HEADING)

        tests = names_path, names_stem
        start = next((at for test in tests for at, row in enumerate(rows[: 10 * _ROWS_TO_SAMPLE]) if test(row)), None)
        if start is None:
            cause = f"{self.name} lists no pictures that can be found."
            raise DataError(cause, "Give each row a picture's path, relative to the table's folder, and a label.")
        for at in reversed(range(start)):
            if matching(rows[at].cells, PATH_HEADING) or matching(rows[at].cells, LABEL_HEADING):
                return rows[at].cells, rows[at + 1 :]
        return rows[start - 1].cells if start and sum(map(bool, rows[start - 1].cells)) > 1 else [], rows[start:]

    @cached_property
    def _path_column(self) -> tuple[int, bool]:
        """And whether its cells are paths from the table's folder, so that one that leads nowhere is a missing file."""
        header, rows = self._body
        sample = rows[:: max(1, len(rows) // _ROWS_TO_SAMPLE)]
        # A full path and a bare file name often sit side by side, and only one of them leads to the file.
        for cells, test in ((sample, self._exists), (rows, has_picture_suffix), (sample, self._pictures.search)):
            named = {(at, cell) for row in cells for at, cell in enumerate(row.cells) if test(cell)}
            hits = Counter(at for at, _ in named)  # Labels that are numbers name the same few pictures again and again.
            columns = sorted(at for at, count in hits.items() if 2 * count > max(hits.values()))
            if len(columns) > 1:
                columns = [at for at in columns if at in matching(header, PATH_HEADING)] or columns
            if len({tuple(self._spelled(row.cell(at))[0] for row in sample) for at in columns}) == 1:
                return columns[0], 2 * sum(self._exists(row.cell(columns[0])) for row in sample) >= len(sample)
            if columns:
                break
        raise DataError(f"{self.name}: cannot tell which column holds the pictures.", "Head that one alone 'path'.")

    @cached_property
    def _entries(self) -> list[Entry]:
        column = self._path_column[0]
        entries = [self._entry(row, row.cell(column)) for row in self._body[1] if not _is_clutter(row.cell(column))]
        if not any(one.exists for one in entries):
            row, path, _ = next((one for one in entries if one.path), None) or (self._body[1][0], None, False)
            if is_uri(cell := row.cell(column)) and elsewhere(local_path(cell)):
                cause = f"{self.name} lists addresses, such as {shown(cell)}, and not files."
                raise DataError(cause, "Download the pictures into the table's folder, under the same names.")
            cause = f"{self.name}: none of its pictures is found (line {row.line} leads to {printable(path or cell)})."
            resave = ' If the name looks wrong, save it as "CSV UTF-8".' * bool(self._sheet.guessed)
            raise DataError(cause, f"Write the paths relative to the table's folder.{resave}")
        return entries

    def _entry(self, row: Row, cell: str) -> Entry:
        if cell.startswith("file://"):
            cell = local_path(cell)
        path, exists = self._spelled(cell)
        if not exists and not self._path_column[1] and (found := self._search(row, cell)):
            return Entry(row, found, True)
        return Entry(
            row, (shown(cell) if is_uri(cell) else path) if exists or has_picture_suffix(cell) else None, exists
        )

    def _search(self, row: Row, cell: str) -> str | None:
        """Among pictures of one name, it means that in the folder of the row's label or split, or of the table's."""
        pictures, others = self._pictures, [other for other in row.cells if other and other != cell]
        found = pictures.search(cell)
        if found[1:]:
            choices = [*(pictures.exactly(f"{other}/{cell}") for other in others), found]
            splits = filter(None, (*map(plain_split, others), self._side, "train"))
            found = next(
                filter(None, chain((pictures.in_split(some, split) for split in splits for some in choices), choices))
            )
        if self._side:
            found = pictures.outside_other_splits(found, self._side)
        if found[1:]:
            cause = f"{self.name}, line {row.line}: {cell} could be {printable(found[0])} or {printable(found[1])}."
            raise DataError(cause, "Write the paths in full, relative to the table's folder.")
        return found[0] if found else None

    @cached_property
    def _side(self) -> Split | None:
        """The split that its name or its folder's says that it is about."""
        above = PureWindowsPath(self.path.removeprefix(self._pictures.folder)).parts[:-1]
        return self.split or next(filter(None, map(split_of, above)), None)

    def _exists(self, cell: str) -> bool:
        return self._spelled(cell)[1]


def _spelling(cell: str) -> tuple[str, str]:
    label = class_name(" ".join(cell.split()))
    return label, unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _is_clutter(cell: str) -> bool:
    """A whole data set may live under a hidden folder such as ~/.cache, so there only the file's own name counts."""
    parts = [part for part in cell.replace("\\", "/").split("/") if part != "."]
    is_outside = bool(parts) and (parts[0] == "" or parts[0].endswith(":") or ".." in parts)
    return any(map(is_clutter, parts[-1:] if is_outside else parts))

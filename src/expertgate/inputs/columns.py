"""What a table's columns mean: which names the split, which the group, and which the label."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import takewhile
from typing import NamedTuple

from expertgate.errors import DataError, NoLabelsError, Option, name_some
from expertgate.inputs.hints import Hints
from expertgate.inputs.names import class_name, has_picture_suffix
from expertgate.inputs.splits import Split, plain_split, split_of
from expertgate.inputs.spreadsheets import Row
from expertgate.inputs.tags import with_several_labels

# Matched against a heading in lower case, with everything but its letters and digits removed.
PATH_HEADING = re.compile(r"(image|img|picture|photo)?(file)?(path|name|id)?s?")
LABEL_HEADING = re.compile(r"(label|class|classes|category|categories|target|species|tag)(name|id)?s?")
_GROUP_HEADING = re.compile(r"group(name|id)?s?")
_SPLIT_HEADING = re.compile(r"(data)?(split|set|subset|partition)s?(name)?|usage|phase")
_NO_LABEL = re.compile(
    r"(image|img|file)?(width|height|size)|[xy](min|max|\d)|id|index|unnamed\d+|k?fold|date|time(stamp)?|url|"
    r"notes?|comments?|licen[cs]e|split"
)
_GAP = re.compile(r"#N/[AD]|#NV|#[\w/]+[!?]|NaN|<NA>|NULL")  # As spreadsheets, pandas and databases write one.
_YES, _NO = {"1", "1.0", "true", "yes", "x"}, {"", "0", "0.0", "false", "no"}
_ROWS_TO_TELL = 10  # In fewer, a column whose cells all differ may yet hold the labels.


class Labelling(NamedTuple):
    of: Callable[[Row], str]
    where: str
    is_named: bool
    """Whether the table itself, or the user, says that these are labels."""


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def matching(header: Sequence[str], pattern: re.Pattern[str]) -> list[int]:
    return [at for at, heading in enumerate(map(plain_heading, header)) if heading and pattern.fullmatch(heading)]


class Columns:
    """`rows` are those that name a picture, in the column `path`. `is_one_split` if the table's name says so."""

    def __init__(
        self, name: str, header: list[str], rows: list[Row], path: int, hints: Hints, is_one_split: bool
    ) -> None:
        self._name, self._header, self._rows, self._hints = name, header, rows, hints
        self._values = cache(lambda column: dict.fromkeys(row.cell(column) for row in rows))
        self._width = max(len(header), max((len(row.cells) for row in rows), default=0))
        self._path, self._groups = path, matching(header, _GROUP_HEADING)
        self._is_one_split, self.asked = is_one_split, self._asked()

    def group(self, row: Row) -> str | None:
        return " ".join(row.cell(column) for column in self._groups if column not in self.asked).strip() or None

    def split(self, row: Row) -> Split | None:
        return self._splits[1].get(row.cell(self._splits[0])) if self._splits else None

    @property
    def split_column(self) -> str | None:
        return self._called(self._splits[0]) if self._splits else None

    @property
    def unread_splits(self) -> str | None:
        """A column that is headed as one of splits, and holds only codes."""
        found = [
            at for at in matching(self._header, _SPLIT_HEADING) if at not in self.asked and len(self._values(at)) > 1
        ]
        return self._called(found[0]) if found and not self._splits else None

    @cached_property
    def _splits(self) -> tuple[int, dict[str, Split | None]] | None:
        """The column, and what each of its cells means."""
        for column in self._filled:
            if column in self.asked or (not self.asked and column in matching(self._header, LABEL_HEADING)):
                continue
            heading, cells = self._heading(column), self._values(column)
            # Without a column of labels, "train" may head a class's.
            may_ask = heading.startswith("is") or matching(self._header, LABEL_HEADING)
            if may_ask and (yes := plain_split(heading.removeprefix("is"))) and self._is_flag(column):
                no: Split = "test" if yes == "train" else "train"
                return column, {cell: yes if cell.lower() in _YES else no for cell in cells}
            if len(cells) <= _ROWS_TO_TELL:
                is_headed = bool(_SPLIT_HEADING.fullmatch(heading))
                meant = {cell: (split_of if is_headed else plain_split)(cell) for cell in cells}
                found = set(filter(None, meant.values()))
                if (found and is_headed) or found > {"train"} or all(meant[cell] for cell in cells if cell):
                    return column, meant
        return None if self._is_one_split else self._splits_in_paths()

    def _splits_in_paths(self) -> tuple[int, dict[str, Split | None]] | None:
        """As train/1.jpg and test/2.jpg have, if every path leads through a split's folder."""
        folders = {cell: cell.replace("\\", "/").rpartition("/")[0] for cell in self._values(self._path)}
        ways = {folder: folder.split("/") for folder in set(folders.values())}
        shared = sum(1 for _ in takewhile(lambda names: len({*names}) == 1, zip(*ways.values(), strict=False)))
        splits = {folder: next(filter(None, map(plain_split, way[shared:])), None) for folder, way in ways.items()}
        if not (all(splits.values()) and set(splits.values()) > {"train"}):
            return None
        return self._path, {cell: splits[folder] for cell, folder in folders.items()}

    def labelling(self) -> Labelling:
        """Raises `DataError` if there are no labels, or no telling which they are."""
        if len(self.asked) > 1:
            return self._one_for_each_class(self.asked)
        if self.asked:
            return self._column(self.asked[0], is_named=True)
        if self._hints.label is not None:
            cause = f"{self._name} has no column {self._hints.label!r}, only {self._list(range(self._width), ', ')}."
            raise DataError(cause, t"Give one of those as {Option('label')}, or a pattern on the pictures' names.")
        free = [column for column in self._filled if not self._splits or column != self._splits[0]]
        headed = [at for at in range(self._width) if self._heading(at) == "label"] or matching(
            self._header, LABEL_HEADING
        )
        if not (found := [column for column in headed or free if column in free]):
            raise NoLabelsError(f"{self._name} has no labels.", "Add a column headed 'label'.")
        if not headed and len(found) > 1:
            found = [column for column in found if self._may_be_labels(column)] or found
        flags = [column for column in found if self._is_flag(column) and self._heading(column)]
        if not headed and len(flags) > 1 and flags == found:
            return self._one_for_each_class(flags)
        if len(found := self._narrowed(found)) > 1:
            cause = f"{self._name}: the labels could be in column {self._list(found, ' or ')}."
            every = Option("label", ",".join(map(self._option, flags)))
            each = t" If each class has a column, name them all: {every}."
            remedy = t"Name the right one, as in {Option('label', self._option(found[0]))}."
            raise DataError(cause, remedy + each if flags[1:] else remedy)
        if not headed and not self._hints.known and len(self._values(found[0])) == len(self._rows) >= _ROWS_TO_TELL:
            cause = f"{self._name} has no labels: every cell of column {self._called(found[0])} differs."
            raise NoLabelsError(cause, "Add a column headed 'label'.")
        self._check_single(found[0])
        return self._column(found[0], is_named=bool(headed))

    def _narrowed(self, found: list[int]) -> list[int]:
        """To the one that holds the task's classes, or to the one with words if the others add nothing to it."""
        known = set(self._hints.known)
        found = [column for column in found if not known.isdisjoint(map(class_name, self._values(column)))] or found
        worded = [column for column in found if not self._is_numeric(column)]
        if len(worded) != 1 or len(found) == 1:
            return found
        together = {tuple(map(row.cell, found)) for row in self._rows}
        are_its_numbers = all(len(self._values(column)) == len(together) for column in found)
        is_beside_a_box = not self._header and self._width > 5
        return worded if are_its_numbers or is_beside_a_box else found

    def _may_be_labels(self, column: int) -> bool:
        cells = [cell for cell in self._values(column) if cell]
        if column in self._groups or _NO_LABEL.fullmatch(self._heading(column)) or all(map(has_picture_suffix, cells)):
            return False
        if len(self._rows) < _ROWS_TO_TELL or self._is_flag(column):
            return True
        return 1 < len(cells) <= 0.9 * len(self._rows) if self._header else len(cells) < len(self._rows)

    def _check_single(self, column: int) -> None:
        cells = [cell for cell in self._values(column) if cell]
        plural = bool(re.fullmatch(r"(tag|label|class|categorie|keyword|attribute|genre)e?s", self._heading(column)))
        if cell := with_several_labels(cells, plural):
            cause = f"{self._name}: column {self._called(column)} holds several labels in a cell, such as {cell!r}."
            whole = Option("label", self._option(column))
            raise DataError(cause, t"Keep one in each, or give {whole} to make a class of each combination.")

    def _column(self, column: int, *, is_named: bool) -> Labelling:
        gaps = set(filter(_GAP.fullmatch, self._values(column)))
        where = f"column {self._called(column)}"
        return Labelling(lambda row: "" if (cell := row.cell(column)) in gaps else cell, where, is_named)

    def _one_for_each_class(self, columns: list[int]) -> Labelling:
        if wrong := [column for column in columns if not self._is_flag(column) or not self._heading(column)]:
            cause = f"{self._name}: column {self._called(wrong[0])} is not a class's, with 0 or 1 in each row."
            raise DataError(cause, t"Give it alone as {Option('label')}, or leave it out.")
        labels = {}
        for row in self._rows:
            marked = [column for column in columns if row.cell(column).lower() in _YES]
            if len(marked) > 1:
                cause = f"{self._name}, line {row.line}: several labels ({self._list(marked, ' and ')})."
                one = Option("label", self._option(marked[0]))
                raise DataError(cause, t"Mark one in each row, or learn one column as yes or no, as in {one}.")
            labels[row.line] = self._header[marked[0]] if marked else ""
        return Labelling(lambda row: labels.get(row.line, ""), "one column for each class", is_named=True)

    def _asked(self) -> list[int]:
        """The column that the user names by its heading or its number, or several with commas between them."""
        if not isinstance(label := self._hints.label, str):
            return []
        plain = bool(self._hints.column)

        def find(name: str) -> int | None:
            same = [at for at, heading in enumerate(self._header) if heading == name.strip()]
            alike = [at for at in range(self._width) if plain and self._heading(at) == plain_heading(name) != ""]
            numbered = [at for at in range(self._width) if str(at + 1) == name.strip()]
            return next(iter(same or alike or numbered), None)

        for names in ([label], label.split(",")):
            if len(found := [at for at in map(find, names) if at is not None]) == len(names):
                return found
        return []

    @cached_property
    def _filled(self) -> list[int]:
        return [column for column in range(self._width) if column != self._path and any(self._values(column))]

    def _is_flag(self, column: int) -> bool:
        return all(cell.lower() in _YES or cell.lower() in _NO for cell in self._values(column))

    def _is_numeric(self, column: int) -> bool:
        return all(re.fullmatch(r"[-\d.,]*", cell) for cell in self._values(column))

    def _heading(self, column: int) -> str:
        return plain_heading(self._header[column]) if column < len(self._header) else ""

    def _option(self, column: int) -> str:
        """As `label` takes it."""
        is_headed = self._heading(column) and self._header.count(self._header[column]) == 1
        return self._header[column] if is_headed else str(column + 1)

    def _called(self, column: int) -> str:
        return repr(self._header[column]) if self._heading(column) else str(column + 1)

    def _list(self, columns: Sequence[int], last: str) -> str:
        names = [self._called(column) for column in columns]
        return name_some(names, 20) if len(names) > 20 or len(names) < 2 else ", ".join(names[:-1]) + last + names[-1]

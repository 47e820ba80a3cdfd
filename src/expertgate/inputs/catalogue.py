"""The tables that come with some pictures: which of them to read for a split, and whether to trust it."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import replace
from pathlib import Path

from expertgate.errors import DataError, ExpertGateError, NoLabelsError, Option, Text
from expertgate.inputs.companions import Companions
from expertgate.inputs.hints import Hints
from expertgate.inputs.items import Examples
from expertgate.inputs.layout import are_batches, contents, listing, subfolders
from expertgate.inputs.locating import Pictures
from expertgate.inputs.names import has_table_suffix, is_plain, last_name, printable, words
from expertgate.inputs.patterns import BY_LAST_FOLDER, labels_by_pattern
from expertgate.inputs.splits import SERVED_BY, Split, plain_split, split_of
from expertgate.inputs.tables import Table, open_tables
from expertgate.inputs.walking import Files

MOST_TABLES = 50  # In one folder. More are a file for each picture.
_NO_LABELS_IN = {"submission", "submissions", "prediction", "predictions", "readme", "license", "licence"}
_FOR_TABLES = {"annotations", "annotation", "labels", "lists", "meta", "metadata", "splits", "csv", "tables"}


class Catalogue:
    """The tables in a folder of data. Each is opened once."""

    def __init__(self, root: str, files: Files, hints: Hints) -> None:
        self._files, self._hints, self._pictures = files, hints, Pictures(root, files)
        self._opened: dict[str, list[Table]] = {}
        self.faults: list[ExpertGateError] = []
        """Why some could not be read. It matters only if nothing else has the labels."""

    def along(self, way: Sequence[str], folder: str) -> list[Table]:
        """Those on the `way` that list pictures under `folder`."""
        tables = [table for step in way for path in self._paths(step) for table in self._open(path)]
        return [table for table in tables if any(one.exists for one in table.entries(folder))]

    def _paths(self, folder: str, depth: int = 0) -> Iterator[str]:
        """Its own, and those in its folders that hold no pictures, such as meta/."""
        entries = listing(folder, self._files)
        found = [path for path, is_folder in entries if not is_folder and has_table_suffix(path)]
        if len(found) > MOST_TABLES:
            found = [path for path in found if not path.lower().endswith(".txt")]
        if len(found) <= MOST_TABLES:
            yield from (path for path in found if _NO_LABELS_IN.isdisjoint(words(last_name(path))))
        for path in subfolders(folder, self._files) if depth < 2 else ():
            if depth or not any(contents(path, self._files)):
                yield from self._paths(path, depth + 1)

    def _open(self, path: str) -> list[Table]:
        if path not in self._opened:
            self._opened[path] = []
            is_meant = not path.lower().endswith(".txt")  # Most such files are notes.
            try:
                tables = [
                    one for one in open_tables(path, self._files, self._pictures, self._hints) if one.lists_pictures()
                ]
                is_meant = True
                self._opened[path] = [table for table in tables if table.entries()]
            except ExpertGateError as error:
                self.faults += [error] * is_meant
        return self._opened[path]


def of_split(tables: Sequence[Table], split: Split) -> list[list[Table]]:
    """Those that are named after each split that can serve, in order of preference."""
    found = ([table for table in tables if table.split == one] for one in SERVED_BY[split])
    return [[table for table in some if plain_split(table.title)] or some for some in found if some]


def read_one(tables: Sequence[Table], split: Split, *, labelled: bool, folder: str | None = None) -> Examples:
    """From the table that has the labels. Raises `DataError` if several have, and they differ."""
    if labelled:
        tables = [table for table in tables if table.columns.asked] or tables
        tables = [table for table in tables if table.has_labels()] or tables[:1]
        tables = [table for table in tables if names_its_labels(table)] or tables
    first, *others = (table.read(split, labelled=labelled, folder=folder) for table in tables)
    for other in others:
        if {(item.name, item.label) for item in other} != {(item.name, item.label) for item in first}:
            cause = f"the labels could be in {first.origin} or {other.origin}, which differ."
            raise DataError(cause, t"Give the right table as the data, or name its column with {Option('label')}.")
    return first


def names_its_labels(table: Table) -> bool:
    with suppress(DataError):
        return table.labelling.is_named
    return False


def outweighs(listed: Examples, filed: Examples, pattern: str) -> bool | Text:
    """Whether a table's labels are to be taken over the folders that its pictures lie in. If not, what to say of it.

    Raises `DataError` if they cut across each other, and either could be meant. `pattern` chooses the folders.
    """
    folders = {item.name: item.label for item in filed}
    pairs = Counter((folders[one.name], one.label) for one in listed if one.label and folders.get(one.name))
    if len(pairs) == len({folder for folder, _ in pairs}) == len({label for _, label in pairs}):
        return False
    if are_batches(filed.classes):
        return True
    if max(_foretold(pairs, 0), _foretold(pairs, 1)) >= 0.9 * pairs.total():
        return Text(t"{listed.source.labels} has other labels. To learn those, name the column with {Option('label')}.")
    cause = f"the labels could be the folders of {filed.origin}, or {listed.source.labels}, and the two disagree."
    raise DataError(cause, t"Give the table as the data, or {Option('label', pattern)} for the folders.")


def _foretold(pairs: Counter[tuple[str | None, str]], side: int) -> int:
    """For how many pictures one side tells the other, as a species tells its family."""
    best = defaultdict[str | None, int](int)
    for pair, count in pairs.items():
        best[pair[side]] = max(best[pair[side]], count)
    return sum(best.values())


def read_table(path: str, files: Files, hints: Hints, *, labelled: bool, split: Split) -> Examples:
    """A table that is itself given as the data."""
    folder = _home(path)
    tables = open_tables(path, files, Pictures(folder, Companions(files).files), hints)
    if not tables:
        raise DataError(f"{printable(path)} lists no pictures.", "Give each row a picture's path and a label.")
    if len(tables) > 1:
        tables = [table for table in tables if table.lists_pictures()] or tables[:1]

    def read(split: Split) -> Examples:
        named = of_split(tables, split) if tables[1:] else []
        chosen = next((some for some in named if some[0].has_labels()), named[0] if named else tables)
        if labelled and hints.label and not hints.column and not any(table.columns.asked for table in chosen):
            return labels_by_pattern(read_one(chosen, split, labelled=False), hints.label, printable(folder))
        if labelled and not any(table.has_labels() for table in chosen):
            with suppress(NoLabelsError):
                return _by_folders(read_one(chosen, split, labelled=False))
        return read_one(chosen, split, labelled=labelled)

    examples = read(split)
    if split == "train" and any(
        "validation" in table.splits() or (tables[1:] and table.split == "validation") for table in tables
    ):
        with suppress(DataError):
            return replace(examples, validation=read("validation"))
    return examples


def _home(table: str) -> str:
    """The folder under which its pictures are looked for: its own or, from annotations/, the one above."""
    folder = Path(table).parent
    if folder.absolute().name.lower() not in _FOR_TABLES:
        return os.path.dirname(table)  # noqa: PTH120 (`Path` would tidy it)
    return str(folder.parent) if folder.name else os.pardir


def _by_folders(examples: Examples) -> Examples:
    """For a list of paths such as cat/1.jpg."""
    found = labels_by_pattern(examples, BY_LAST_FOLDER)
    if (
        len(found.classes) < 2
        or are_batches(found.classes)
        or any(is_plain(one) for one in found.classes)
        or all(map(split_of, found.classes))
    ):
        raise NoLabelsError("its folders are no classes.")
    return found.sourced(labels="the pictures' folders")

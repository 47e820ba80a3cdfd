"""The file that a table's cell means, though the table and the folder may have been made on different systems."""

import os
import re
import unicodedata
from collections import defaultdict
from functools import cache, cached_property
from pathlib import PurePosixPath, PureWindowsPath

from expertgate.errors import DataError
from expertgate.inputs.layout import contents
from expertgate.inputs.names import has_picture_suffix, printable
from expertgate.inputs.splits import Split, plain_split, split_of
from expertgate.inputs.walking import Files

MAX_SEARCHED = 2_000_000


def from_folder(folder: str, cell: str, files: Files) -> tuple[str, bool]:
    """The path that the cell spells, starting from `folder`, and whether there is such a file."""
    portable = cell.replace("\\", "/")
    if portable.startswith((".", "/")) or "//" in portable or "/." in portable:
        portable = str(PurePosixPath(portable))
    spellings = [portable]
    if not cell.isascii():
        spellings += [unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)]
    paths = [os.path.join(folder, spelling) for spelling in spellings]  # noqa: PTH118 (it may be an address)
    found = next(filter(files.is_file, paths), None)
    return found or paths[0], found is not None


class Pictures:
    """Those under a folder, by every ending of their paths, with and without the extension, in any letter case."""

    def __init__(self, folder: str, files: Files) -> None:
        self.folder, self._files = folder, files
        self._plain_splits = cache(self._plain_splits_of)

    def search(self, cell: str) -> list[str]:
        """Those whose paths end as the cell does."""
        if found := self._endings.get(key := _key(cell)):
            return found
        # It may have been written above this folder, or on another machine. Then its start means nothing here.
        parts, is_absolute = key.split("/"), bool(PureWindowsPath(cell).anchor) if "/" in key else False
        for start in range(1, len(parts)):
            found = self._endings.get("/".join(parts[start:]), [])
            if not (is_absolute and parts[start + 1 :]):
                found = [path for path in found if self._within(path).count("/") == len(parts) - start - 1]
            if found:
                return found
        return []

    def exactly(self, ending: str) -> list[str]:
        return self._endings.get(_key(ending), [])

    def outside_other_splits(self, paths: list[str], split: Split) -> list[str]:
        """train.csv never means test/1.jpg, even if train/1.jpg is missing."""
        if split not in self._splits:
            return paths
        return [path for path in paths if split in (found := self._plain_splits(_folder(path))) or not found]

    def in_split(self, paths: list[str], split: Split) -> list[str]:
        folders = self._folders_of[split]
        return [path for path in paths if _folder(path) in folders] if folders else []

    @cached_property
    def _folders_of(self) -> dict[Split | None, set[str]]:
        found = defaultdict[Split | None, set[str]](set)
        for folder in set(map(_folder, self._paths)):
            for name in self._within(folder).split("/"):
                found[split_of(name)].add(folder)
        return found

    def _plain_splits_of(self, folder: str) -> set[Split]:
        return set(filter(None, map(plain_split, self._within(folder).split("/"))))

    @cached_property
    def _splits(self) -> set[Split]:
        return {split for folder in set(map(_folder, self._paths)) for split in self._plain_splits(folder)}

    @cached_property
    def _paths(self) -> list[str]:
        paths = list[str]()
        for path in contents(self.folder or os.curdir, self._files):
            paths.append(path if self.folder else path[2:])
            if len(paths) > MAX_SEARCHED:
                cause = f"{printable(self.folder or os.curdir)} has over {MAX_SEARCHED:,} files, too many to search."
                raise DataError(cause, "Write the table's paths in full, relative to its folder.")
        return paths

    @cached_property
    def _endings(self) -> dict[str, list[str]]:
        found = defaultdict[str, list[str]](list)
        for path in self._paths:
            parts = _key(self._within(path)).split("/")
            for start in range(len(parts)):
                found[ending := "/".join(parts[start:])].append(path)
                if has_picture_suffix(ending):
                    found[ending.rpartition(".")[0]].append(path)
            if (stem := parts[-1].rpartition(".")[0]).startswith("0") and stem[1:].isdecimal():
                found[stem.lstrip("0") or "0"].append(path)  # A spreadsheet makes 7 of 007.
        return dict(found)

    def _within(self, path: str) -> str:
        return path.removeprefix(self.folder).replace(os.sep, "/").lstrip("/")


def _folder(path: str) -> str:
    return os.path.dirname(path)  # noqa: PTH120 (it may be an address)


def _key(path: str) -> str:
    parts = re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold())
    return "/".join(part for part in parts if part not in ("", ".", ".."))

"""Folders that are on no disk: those in an archive, or in an upload."""

import errno
import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from expertgate.errors import DataError, PictureError
from expertgate.inputs.items import Item
from expertgate.inputs.names import printable
from expertgate.inputs.walking import Files, is_clutter, read_file

MAX_DEPTH = 64

type _Folder = dict[str, _Folder | Member]


class Member(NamedTuple):
    size: int
    source: str | Callable[[], bytes]
    """A file on this machine, or what gives the bytes and raises `PictureError`."""


class Tree:
    """Its paths start with `root`. None of them ever leads to a file that was not added."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._top: _Folder = {}

    @property
    def files(self) -> Files:
        return Files(self._entries, self._item, self._read, lambda path: isinstance(self._at(path), Member))

    def add(self, parts: Sequence[str], member: Member | None) -> None:
        """A file or, with None, a folder. Clutter is dropped, and so is a path with ".." in it."""
        if not parts or any(map(is_clutter, parts)):
            return
        if len(parts) > MAX_DEPTH:
            raise DataError(f"{printable(self._root)} is more than {MAX_DEPTH} folders deep.", "Flatten it.")
        folder = self._top
        for part in parts[:-1] if member else parts:
            inner = folder.get(part)
            if not isinstance(inner, dict):
                inner = folder[part] = {}
            folder = inner
        if member and not isinstance(folder.get(parts[-1]), dict):
            folder[parts[-1]] = member

    def _at(self, path: str) -> _Folder | Member | None:
        if not path.startswith(self._root):
            return None
        way: list[_Folder | Member] = [self._top]
        for part in path.removeprefix(self._root).replace(os.sep, "/").split("/"):
            if part == ".." and way[1:]:
                way.pop()
            elif part not in ("", "."):
                if not isinstance(folder := way[-1], dict) or part not in folder:
                    return None
                way.append(folder[part])
        return way[-1]

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        if not isinstance(found := self._at(folder), dict):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        start = folder if folder.endswith(("/", os.sep)) else folder + os.sep
        return sorted((start + name, isinstance(entry, dict)) for name, entry in found.items())

    def _item(self, path: str, label: str | None) -> Item:
        found = self._at(path)
        return Item(printable(path), found.source if isinstance(found, Member) else _missing, label)

    def _read(self, path: str, most: int) -> bytes | None:
        if not isinstance(found := self._at(path), Member):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        if isinstance(found.source, str):
            return read_file(found.source, most)
        return found.source() if found.size <= most else None


def _missing() -> bytes:
    raise PictureError("no such file or folder.", "Check the path.")

"""Folders in an object store, or in any other file system of pyarrow's. The driver lists them, and workers read."""

import errno
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from expertgate.cluster.connection import cause
from expertgate.errors import DataError, PictureError
from expertgate.inputs import Examples, Item
from expertgate.inputs.finding import find_inputs
from expertgate.inputs.folders import read_folder
from expertgate.inputs.hints import Hints
from expertgate.inputs.items import unreadable_item
from expertgate.inputs.names import printable
from expertgate.inputs.pictures import MAX_FILE_BYTES
from expertgate.inputs.walking import Files, is_clutter, list_folder, walk_or_fail
from expertgate.runtime.addresses import shown
from expertgate.runtime.importing import require

fs = require("pyarrow.fs", "ray")


def find_anywhere(inputs: object) -> Iterator[Item]:
    """As `find_inputs`, where any path may be a URI."""
    return find_inputs(inputs, _items_at)


def _items_at(uri: str) -> Iterable[Item]:
    try:
        place = _Place(uri)
    except DataError as error:
        return [unreadable_item(shown(uri), str(error))]
    return walk_or_fail(place.name, place.files) if place.is_folder else [place.item(place.name, None)]


def read_stored(uri: str, hints: Hints, *, labelled: bool) -> Examples:
    try:
        place = _Place(uri)
    except DataError as error:
        raise error.about(shown(uri)) from error
    if not place.is_folder:
        cause = f"{place.name} is not a folder."
        raise DataError(cause, "Give a folder of pictures, or a table that is on this machine.")
    return read_folder(place.name, labelled=labelled, split="train", files=place.files, hints=hints)


@dataclass(frozen=True)
class Stored:
    """A file that is fetched by whoever decodes it."""

    system: Any
    path: str

    def __call__(self) -> str | bytes:
        if isinstance(self.system, fs.LocalFileSystem):
            return self.path
        try:
            with self.system.open_input_file(self.path) as file:
                if file.size() > MAX_FILE_BYTES:  # It is fetched whole before its header is seen.
                    raise PictureError(f"the file is over {MAX_FILE_BYTES // 10**9} GB.", "Scale it down.")
                return bytes(file.read())
        except OSError as error:
            raise PictureError(f"cannot be read: {cause(error)}.", "Check the workers' access to it.") from error


class _Place:
    """What a URI points at. Its files are named under `name`. Errors leave it to the caller to name it."""

    def __init__(self, uri: str) -> None:
        try:
            self._system, path = fs.FileSystem.from_uri(uri)
            found = self._system.get_file_info(path).type
        except (OSError, ValueError, NotImplementedError) as error:
            why = cause(error).replace(uri, shown(uri))
            raise DataError(f"cannot be opened: {why}.", "Check the address and the credentials.") from error
        if found == fs.FileType.NotFound:
            raise DataError("no such file or folder.", "Check the path.")
        self._root, self.name, self.is_folder = path.rstrip("/"), shown(uri), found == fs.FileType.Directory
        self._listed = cache(self._files_in)  # A table names each picture, and a request for each would be slow.
        self.files = Files(self._entries, self.item, self._read, self._is_file)

    def item(self, name: str, label: str | None) -> Item:
        return Item(printable(name), Stored(self._system, self._path(name)), label)

    def _read(self, name: str, most: int) -> bytes | None:
        try:
            with self._system.open_input_file(self._path(name)) as file:
                return bytes(file.read()) if file.size() <= most else None
        except OSError as error:
            raise OSError(errno.EIO, cause(error)) from error

    def _is_file(self, name: str) -> bool:
        return name.startswith(self.name) and name in self._listed(name.rpartition("/")[0])

    def _files_in(self, folder: str) -> set[str]:
        with suppress(OSError, ValueError):
            return {path for path, inner in self._entries(folder) if not inner}
        return set()

    def _path(self, name: str) -> str:
        return f"{self._root}{name.removeprefix(self.name)}"

    def _entries(self, folder: str) -> list[tuple[str, bool]]:
        if isinstance(self._system, fs.LocalFileSystem):  # pyarrow would follow links in circles.
            found = [(Path(path).name, inner) for path, inner in list_folder(self._path(folder))]
        else:
            try:
                infos = self._system.get_file_info(fs.FileSelector(self._path(folder)))
            except OSError as error:
                raise OSError(errno.EIO, cause(error)) from error
            found = [(info.base_name, info.type == fs.FileType.Directory) for info in infos]
        return sorted((f"{folder}/{name}", inner) for name, inner in found if name and not is_clutter(name))

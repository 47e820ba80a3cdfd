"""The files under a folder, in sorted order."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from expertgate.inputs.items import Item, file_item, unreadable_item
from expertgate.inputs.pictures import open_file
from expertgate.runtime.addresses import local_path

_CLUTTER = {"thumbs.db", "desktop.ini", "$recycle.bin", "system volume information", "__macosx", "icon\r", "@eadir"}

is_folder = os.path.isdir  # Unlike `Path.is_dir`, it does not take "" for the current folder.


def is_clutter(name: str) -> bool:
    """Whether this is something that an operating system or an editor left behind."""
    return name.startswith(".") or name.lower() in _CLUTTER


def as_path(value: str | os.PathLike[str]) -> str:
    """A path as the user gave it, or the one that a file:// address means."""
    return value if isinstance(value, Mounted) else local_path(value)


def as_folder(value: object) -> str | None:
    """The path, if this is one that leads to a folder."""
    return path if isinstance(value, str | os.PathLike) and is_folder(path := as_path(value)) else None


def list_folder(folder: str) -> list[tuple[str, bool]]:
    """The sorted paths in `folder`, each with whether it is a folder, without clutter or links that lead back up."""
    with os.scandir(folder) as entries:
        kept = (entry for entry in entries if not is_clutter(entry.name) and not _leads_back(entry))
        return sorted((entry.path, is_folder(entry.path) if entry.is_symlink() else entry.is_dir()) for entry in kept)


def _leads_back(link: os.DirEntry[str]) -> bool:
    """Whether a link points at a folder that the way to it has come through, or at one that holds such a folder."""
    if not ((link.is_symlink() or link.is_junction()) and is_folder(link.path)):
        return False
    target, parent = Path(link).resolve(), Path(link).parent
    # Folders before a ".." were left again, so they are not on the way.
    way = Path(os.path.normpath(parent.absolute()))
    return any(step.resolve().is_relative_to(target) for step in (parent, *way.parents))


def read_file(path: str, most: int) -> bytes | None:
    """None if it has more than `most` bytes. Raises `PictureError`, as `open_file` does."""
    with open_file(path) as file:
        return file.read() if os.fstat(file.fileno()).st_size <= most else None


class Files(NamedTuple):
    """Where folders are: on this machine, in an archive or in an object store. `entries` is as `list_folder`, `item`
    as `file_item`, and `read` as `read_file`."""

    entries: Callable[[str], list[tuple[str, bool]]]
    item: Callable[[str, str | None], Item]
    read: Callable[[str, int], bytes | None]
    is_file: Callable[[str], bool]


LOCAL = Files(list_folder, file_item, read_file, os.path.isfile)


class Mounted(str):
    """The path of a folder that is to be read through its own `files`, as an upload is."""

    files: Files


def is_under(path: str, folder: str) -> bool:
    if ".." in path:
        path, folder = os.path.abspath(path), os.path.abspath(folder)  # noqa: PTH100 (`Path` keeps a "..")
    folder = folder.rstrip("/" + os.sep)
    return path.startswith((folder + "/", folder + os.sep))


def paths_under(folder: str, files: Files = LOCAL) -> Iterator[str]:
    """The path of each item that `walk` gives."""
    try:
        entries = files.entries(folder)
    except OSError:
        yield folder
        return
    for path, is_subfolder in entries:
        if is_subfolder:
            yield from paths_under(path, files)
        else:
            yield path


def walk(folder: str, label: str | None = None, files: Files = LOCAL) -> Iterator[Item]:
    """Every file under `folder`, holding the listing of one folder a level and no more."""
    try:
        entries = files.entries(folder)
    except OSError as error:
        yield unreadable_item(folder, f"the folder cannot be read: {error.strerror}.")
        return
    for path, is_subfolder in entries:
        if is_subfolder:
            yield from walk(path, label, files)
        else:
            yield files.item(path, label)


def walk_or_fail(folder: str, files: Files = LOCAL) -> Iterator[Item]:
    """As `walk`, but a folder with no files is reported in its turn."""
    items = walk(folder, None, files)
    yield next(items, None) or unreadable_item(folder, "the folder holds no pictures. Check the path.")
    yield from items

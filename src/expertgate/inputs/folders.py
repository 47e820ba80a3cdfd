"""Examples from a folder: a folder per class, perhaps under train/ and test/."""

from collections.abc import Iterator
from contextlib import suppress
from copy import replace
from pathlib import Path
from typing import Literal

from expertgate.errors import DataError, NoLabelsError
from expertgate.inputs.items import Examples, Item, unreadable_item
from expertgate.inputs.names import class_name, has_picture_suffix, printable
from expertgate.inputs.walking import LOCAL, Files, walk

type Split = Literal["train", "validation", "test"]

# In order of preference.
SPLIT_NAMES: dict[Split, tuple[str, ...]] = {
    "train": ("train", "training"),
    "validation": ("val", "valid", "validation"),
    "test": ("test", "testing", "val", "valid", "validation"),
}
MEANINGFUL = (*SPLIT_NAMES["train"], *SPLIT_NAMES["test"], "input", "inputs", "target", "targets")
"""The names of folders that say something about what is in them."""


def read_folder(folder: str, *, labelled: bool, split: Split, files: Files = LOCAL) -> Examples:
    examples = _read_split(choose_split(folder, split, files), labelled, files)
    with suppress(DataError):  # There is none, or it has no labels.
        if split == "train" and (beside := choose_split(folder, "validation", files)) != folder:
            return replace(examples, validation=_read_split(beside, labelled, files))
    return examples


def _read_split(folder: str, labelled: bool, files: Files) -> Examples:
    origin = printable(folder)
    if not labelled or not _list(folder, files):
        count = sum(1 for _ in walk(folder, None, files))
        if not count:
            raise DataError(f"{origin} holds no pictures.", "Check the path.")
        return Examples(origin, (), count, lambda: walk(folder, None, files))

    class_folders = subfolders(folder, files)
    if not class_folders:
        cause = f"{origin} has no class folders."
        raise NoLabelsError(cause, "Put each class's pictures in a folder of its own, or give a CSV of path and label.")
    filled = {_class_of(path) for path in class_folders if _list(path, files) and any(walk(path, None, files))}
    for path in class_folders:
        if _class_of(path) not in filled:
            raise DataError(f"the class folder {printable(path)} is empty.", "Add pictures to it, or remove it.")
    count = sum(1 for _ in _walk_classes(folder, files))
    return Examples(origin, tuple(sorted(filled)), count, lambda: _walk_classes(folder, files))


def _walk_classes(folder: str, files: Files) -> Iterator[Item]:
    for path, is_subfolder in _list(folder, files):
        if is_subfolder:
            yield from walk(path, _class_of(path), files)
        else:
            yield unreadable_item(path, "it is in no class folder. Move it into one if it is an example.")


def _class_of(folder: str) -> str:
    return class_name(Path(folder).name)


def choose_split(folder: str, split: Split, files: Files = LOCAL) -> str:
    """The part of a split data set that `split` asks for; any other folder is its own answer."""
    inside = subfolders(folder, files)
    parts = _find_splits(inside, files)
    if not parts and len(inside) == 1 and not _has_loose_pictures(folder, files):
        # An unpacked archive often wraps the data set in one more folder.
        parts = _find_splits(subfolders(inside[0], files), files)
    if not parts:
        return folder
    if not parts[split]:
        wanted, other = "test/ or val/" if split == "test" else f"{split}/", parts["train"] or parts["test"]
        cause = f"{printable(folder)} is a split data set with no {wanted} folder."
        raise DataError(cause, f"Add one, or give {printable(other[0])} itself to use those pictures.")
    # Competitions publish test/ without labels, beside a val/ that has them.
    return next((path for path in parts[split] if subfolders(path, files)), parts[split][0])


def _find_splits(folders: list[str], files: Files) -> dict[Split, list[str]] | None:
    """The folders of each split, or None if these are class folders, one of which may well be called "train"."""
    parts = {
        split: [path for name in names for path in folders if Path(path).name.lower() == name]
        for split, names in SPLIT_NAMES.items()
    }
    if parts["train"] and parts["test"]:
        return parts
    named = parts["train"] + parts["test"]
    if not any(subfolders(path, files) for path in named):
        return None
    others = (item for path in folders if path not in named for item in walk(path, None, files))
    return None if any(has_picture_suffix(item.name) for item in others) else parts


def _has_loose_pictures(folder: str, files: Files) -> bool:
    return any(has_picture_suffix(path) for path, is_subfolder in _list(folder, files) if not is_subfolder)


def pair_folders(folder: str) -> tuple[str, str] | None:
    """Its input/ and target/, if it has both."""
    found = {Path(path).name.lower().removesuffix("s"): path for path in subfolders(folder)}
    return (found["input"], found["target"]) if {"input", "target"} <= found.keys() else None


def subfolders(folder: str, files: Files = LOCAL) -> list[str]:
    return [path for path, is_subfolder in _list(folder, files) if is_subfolder]


def _list(folder: str, files: Files) -> list[tuple[str, bool]]:
    try:
        return files.entries(folder)
    except OSError as error:
        raise DataError(f"the folder {printable(folder)} cannot be read: {error.strerror}.") from error

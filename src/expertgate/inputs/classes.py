"""Examples from a folder for each class."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial

from expertgate.errors import DataError, Text
from expertgate.inputs.items import Examples, Item, Source, unreadable_item
from expertgate.inputs.layout import choose_split, class_of, find_splits, holding, is_flat, listing, subfolders
from expertgate.inputs.names import is_note, is_plain, printable, why_no_picture, words
from expertgate.inputs.splits import USUAL, Split, plain_split
from expertgate.inputs.walking import Files, paths_under, walk


def read_classes(level: str, files: Files, split: Split) -> Examples:
    """The folders in `level` are the classes, but for those that hold only notes. Each may have splits of its own."""
    every = subfolders(level, files)
    folders = holding(level, files) or every
    names = {*map(class_of, folders)}
    inner = {path: {*map(class_of, subfolders(path, files))} for path in folders}
    # An archive is often unpacked once more among its own classes.
    folders = [
        path
        for path in folders
        if not 1 < len(inner[path]) == len(names) - 1 or inner[path] | {class_of(path)} != names
    ] or folders
    filled = {class_of(path) for path in every if listing(path, files) and any(paths_under(path, files))}
    for path in every:
        if class_of(path) not in filled:
            raise DataError(f"the class folder {printable(path)} is empty.", "Add pictures to it, or remove it.")
    are_split = all((parts := find_splits(path, files)) and parts["train"] for path in folders)
    chosen = {choose_split(path, split, files) if are_split else path: class_of(path) for path in folders}
    loose = [path for path, is_folder in listing(level, files) if not is_folder]
    count = len(loose) + sum(1 for path in chosen for _ in paths_under(path, files))
    classes = tuple(sorted(set(chosen.values())))
    notes = tuple(
        Text(f"{name}/ is taken for a class. If it is a split, move the classes into train/ beside it.")
        for name in classes
        if name.lower() in (*USUAL["validation"], *USUAL["test"])
    )
    how = f"{split}, within each class" if are_split else None
    source = Source("the class folders", how, notes, folders=(*chosen, *loose))
    return Examples(printable(level), classes, count, partial(_items, chosen, loose, files), source=source)


def shared_folders(folders: Collection[str], files: Files) -> list[str]:
    """The names of the folders within these, if they recur as classes would in site_a/ and site_b/."""
    inside = [{*map(class_of, holding(path, files))} for path in folders if not is_flat(path, files)]
    counts = Counter(name for names in inside for name in names if not (is_plain(name) or plain_split(name)))
    shared = sorted(name for name, count in counts.items() if count > 1)
    are_most = 2 * sum(map(counts.__getitem__, shared)) > counts.total()
    return shared if shared[1:] and are_most and 2 * sum(map(bool, inside)) > len(folders) else []


def are_numbered(names: Collection[str]) -> bool:
    """Whether they differ only in a number or a letter, as site_a and site_b do."""
    return len({tuple(word for word in words(name) if word[1:] or not word.isascii()) for name in names}) == 1


def _items(folders: dict[str, str], loose: list[str], files: Files) -> Iterator[Item]:
    for path in sorted([*folders, *loose]):
        if path in folders:
            yield from walk(path, folders[path], files)
        else:
            sort = why_no_picture(path) if is_note(path) else "in no class folder"
            yield unreadable_item(path, "it is in no class folder. Move it into one if it is an example.", sort)

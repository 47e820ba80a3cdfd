"""Examples from a folder for each class."""

from collections.abc import Iterator
from functools import partial

from expertgate.errors import DataError, Option, Text, name_some
from expertgate.inputs.items import Examples, Item, Source, unreadable_item
from expertgate.inputs.layout import choose_split, class_of, find_splits, holding, listing, subfolders
from expertgate.inputs.names import is_note, printable
from expertgate.inputs.patterns import BY_LAST_FOLDER
from expertgate.inputs.splits import Split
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
    notes: tuple[Text, ...] = ()
    if not are_split and len(classes) > 1 and len(shared := set.intersection(*(inner[path] for path in folders))) > 1:
        same = f"every class has the folders {name_some(sorted(shared), 3)}."
        notes += (Text(t"{same} If those are the classes, give {Option('label', BY_LAST_FOLDER)}."),)
    how = f"{split}, within each class" if are_split else None
    source = Source("the class folders", how, notes, folders=(*chosen, *loose))
    return Examples(printable(level), classes, count, partial(_items, chosen, loose, files), source=source)


def _items(folders: dict[str, str], loose: list[str], files: Files) -> Iterator[Item]:
    for path in sorted([*folders, *loose]):
        if path in folders:
            yield from walk(path, folders[path], files)
        else:
            sort = "not pictures" if is_note(path) else "in no class folder"
            yield unreadable_item(path, "it is in no class folder. Move it into one if it is an example.", sort)

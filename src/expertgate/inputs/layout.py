"""The shape of a folder of data: its wrappers, its splits, and the level at which its classes are."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, pairwise

from expertgate.errors import DataError, PictureError
from expertgate.inputs.names import (
    class_name,
    has_picture_suffix,
    has_video_suffix,
    is_container,
    is_note,
    is_plain,
    last_name,
    printable,
)
from expertgate.inputs.splits import SERVED_BY, USUAL, Split, plain_split, rest_of, split_of
from expertgate.inputs.walking import LOCAL, Files, paths_under

type Parts = dict[Split, list[str]]
"""The folders of each split, in order of preference."""

_BATCH = re.compile(
    r"(.*[\W_])?(part|batch|shard|chunk|images?|imgs|folder|fold|dir|vol|volume)[\W_]*\d+", re.IGNORECASE
)
_ASIDE = re.compile(
    r"(doc|example|sample|figure|preview|asset|extra|pred|predict|prediction|inference|thumb|thumbnail)s?|"
    r"unlabell?ed|unsorted",
    re.I,
)
_STRAYS, _FOR_EACH_STRAY = 10, 5


def listing(folder: str, files: Files = LOCAL) -> list[tuple[str, bool]]:
    try:
        return files.entries(folder)
    except OSError as error:
        raise DataError(f"the folder {printable(folder)} cannot be read: {error.strerror}.") from error


def subfolders(folder: str, files: Files = LOCAL) -> list[str]:
    return [path for path, is_subfolder in listing(folder, files) if is_subfolder]


def holding(folder: str, files: Files = LOCAL) -> list[str]:
    """Its folders that hold more than notes, but for those such as weights/ beside folders of pictures."""
    found = [path for path in subfolders(folder, files) if any(contents(path, files))]
    named = {path for path in found if any(map(_is_named_as_example, contents(path, files)))}
    return [path for path in found if not named or path in named or _may_hold_pictures(path, files)]


def _is_named_as_example(path: str) -> bool:
    return has_picture_suffix(path) or has_video_suffix(path)


def _may_hold_pictures(folder: str, files: Files) -> bool:
    """Whether one of its first files is one, whatever its extension."""
    for path in islice(contents(folder, files), _STRAYS):
        with suppress(PictureError):
            if not files.is_file(path) or files.item(path, None).load(16):  # A folder that cannot be read is reported.
                return True
    return False


def contents(folder: str, files: Files = LOCAL) -> Iterator[str]:
    """The files under it that may be pictures or clips."""
    return (path for path in paths_under(folder, files) if not is_note(path))


def class_of(folder: str) -> str:
    return class_name(last_name(folder))


def are_batches(names: Collection[str]) -> bool:
    """Whether these folders only portion the pictures out, as part_1 and part_2 do."""
    return all(map(_BATCH.fullmatch, names))


def way_down(folder: str, files: Files = LOCAL, *, to_splits: bool = True) -> list[str]:
    """`folder`, and then each folder that is all that the one before it holds."""
    way = [folder]
    while not (to_splits and find_splits(way[-1], files)) and (inner := _only_content(way[-1], files)):
        way.append(inner)
    return way


def _only_content(folder: str, files: Files) -> str | None:
    inside = holding(folder, files)
    if len(inside) > 1:  # Such as images/ with the classes, beside a few samples/.
        main = [path for path in inside if not _ASIDE.fullmatch(last_name(path))]
        if main[1:]:
            deep = list(islice((path for path in main if subfolders(path, files)), 2))
            main = deep if len(deep) == 1 and is_container(last_name(deep[0])) else []
        inside = main if main and holding(main[0], files)[1:] and _dwarfs(main[0], inside, files) else []
    return inside[0] if inside and not is_flat(folder, files) else None


def _dwarfs(main: str, folders: list[str], files: Files) -> bool:
    """Whether the other folders cannot be classes beside it, by its name or by their size."""
    if is_container(last_name(main)) or split_of(last_name(main)):
        return True
    enough = _FOR_EACH_STRAY * sum(1 for path in folders if path != main for _ in contents(path, files))
    return len(list(islice(contents(main, files), enough))) == enough


def is_flat(folder: str, files: Files) -> bool:
    """Whether its own pictures are more than a preview or two beside those in its folders."""
    loose = sum(has_picture_suffix(path) for path, is_subfolder in listing(folder, files) if not is_subfolder)
    enough = loose * (_FOR_EACH_STRAY + 1)
    return loose > _STRAYS or (loose > 0 and len(list(islice(contents(folder, files), enough))) < enough)


def class_level(way: list[str], files: Files, known: Collection[str] = ()) -> str | None:
    """The folder on a `way_down` whose folders are the classes, if any is.

    A folder that is alone is a wrapper if it leads to several, and otherwise one class. Only a task that is there
    already has a use for one class, so then it is a wrapper only if its name or the `known` classes say so.
    """
    for folder in way if known else ():
        if not set(known).isdisjoint(map(class_of, subfolders(folder, files))):
            return folder
    end = holding(way[-1], files)
    branches = len(end) > 1 and not (way[1:] and is_flat(way[-1], files))
    if way[1:] and not (known or end) and _says_nothing(way[-1]):
        return None
    for outer, inner in pairwise(way):
        name = last_name(inner)
        is_no_class = not known or is_container(name) or name == last_name(outer) or subfolders(inner, files)
        if _says_nothing(inner) and is_no_class:
            continue
        beside_empty = any(not any(paths_under(path, files)) for path in subfolders(outer, files))
        if known or beside_empty or not branches:
            return outer
    return way[-1] if end or (not way[1:] and subfolders(way[-1], files)) else None


def _says_nothing(folder: str) -> bool:
    return is_plain(name := last_name(folder)) or plain_split(name) is not None


def find_splits(folder: str, files: Files = LOCAL) -> Parts | None:
    """None if its folders are classes, one of which may well be called "train" or "test_tube"."""
    folders = subfolders(folder, files)
    named = {path: split for path in folders if (split := split_of(last_name(path)))}
    filled = {*holding(folder, files)} if named else ()  # As train_labels/ is not.
    usual = [path for names in USUAL.values() for name in names for path in named if last_name(path).lower() == name]
    unusual = sorted((path for path in named if path in filled), key=lambda path: bool(rest_of(last_name(path))))
    named = {path: named[path] for path in (*usual, *unusual)}  # A usual one counts even if empty, to be reported.
    trains, held = ([path for path in named if (named[path] == "train") == side] for side in (True, False))
    kept = {path for one in trains for other in held if _go_together(one, other, files) for path in (one, other)}
    if not kept:
        kept = {path for path in named if path in usual or (path in trains and plain_split(last_name(path)))}
        others = (
            file
            for path in folders
            if path not in kept and not _ASIDE.fullmatch(last_name(path))
            for file in paths_under(path, files)
        )
        if not any(subfolders(path, files) for path in kept) or any(map(has_picture_suffix, others)):
            return None
    return {split: [path for path in named if path in kept and named[path] == split] for split in USUAL}


def _go_together(train: str, other: str, files: Files) -> bool:
    """Whether their names differ only in the split, or else they hold the same classes."""
    if rest_of(last_name(train)) == rest_of(last_name(other)):
        return True
    ours, theirs = ({*map(class_of, subfolders(path, files))} for path in (train, other))
    return len(ours) > 1 and ours == theirs


def folders_for(split: Split, parts: Parts) -> list[str]:
    """Those that can serve, in order of preference. Raises `DataError` if there is no telling which to learn from."""
    found = [path for one in SERVED_BY[split] for path in parts[one]]
    if split == "train" and found[1:] and last_name(found[0]).lower() not in USUAL["train"]:
        cause = f"the training split could be {' or '.join(map(printable, found))}."
        raise DataError(cause, "Give one of them as the data.")
    return found


def no_split(folder: str, split: Split, other: str) -> DataError:
    wanted = "test/ or val/" if split == "test" else f"{split}/"
    cause = f"{printable(folder)} is a split data set with no {wanted} folder."
    return DataError(cause, f"Add one, or give {printable(other)} itself to use those pictures.")


def choose_split(folder: str, split: Split, files: Files = LOCAL) -> str:
    """The part of a split data set that `split` asks for; any other folder is its own answer."""
    if not (parts := find_splits(way_down(folder, files)[-1], files)):
        return folder
    if not (found := folders_for(split, parts)):
        raise no_split(folder, split, next(path for paths in parts.values() for path in paths))
    return next((path for path in found if subfolders(path, files)), found[0])

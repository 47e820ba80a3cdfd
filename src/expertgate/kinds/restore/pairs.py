"""Examples whose answer is a picture: input/ and target/, paired by name."""

import os
from collections import defaultdict
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass
from typing import Any

from expertgate.errors import DataError, name_some
from expertgate.inputs import Examples, Item
from expertgate.inputs.datasets import taken
from expertgate.inputs.examples import find_data, is_listed
from expertgate.inputs.finding import is_single, single_item
from expertgate.inputs.items import Source, unreadable_item
from expertgate.inputs.layout import choose_split
from expertgate.inputs.names import class_name, has_picture_suffix, printable
from expertgate.inputs.pairing import pair_folders
from expertgate.inputs.splits import Split
from expertgate.inputs.walking import Files, as_path, walk


@dataclass(frozen=True, kw_only=True)
class Pair(Item):
    target: Item


def read_pairs(data: Any, targets: Iterable[object] | None = None, *, split: Split) -> Examples:
    """Understand a folder, (input, target) pairs, or inputs with `targets`, without decoding. Raises `DataError`."""
    if isinstance(data, str | os.PathLike) and targets is None:
        return _read_folder(as_path(data), split)
    if is_single(data) or isinstance(data, str | os.PathLike) or isinstance(targets, str | os.PathLike):
        cause = "these are not pairs of pictures."
        raise DataError(cause, "Give a folder with input/ and target/, or a list of pairs.")
    pairs = list(taken(data))
    if targets is not None:
        if len(pairs) != len(targets := list(taken(targets))):
            raise DataError(f"there are {len(pairs)} inputs but {len(targets)} targets.", "Give one target for each.")
        pairs = list(zip(pairs, targets, strict=True))
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        cause = "the data holds no (input, target) pairs."
        raise DataError(cause, "Give a list of them, or give the targets as labels.")
    items = [Pair(**vars(single_item(x, at)), target=single_item(y, at)) for at, (x, y) in enumerate(pairs)]
    return Examples.of("pictures in memory", items)


def has_pairs(data: object, split: Split) -> bool:
    """False for a folder or a list of inputs alone."""
    if isinstance(data, list | tuple):
        return not all(map(is_single, data))
    if not isinstance(data, str | os.PathLike) or not is_listed(path := as_path(data), files := find_data(path)):
        return True
    return pair_folders(choose_split(path, split, files), files) is not None


def _read_folder(folder: str, split: Split) -> Examples:
    if not is_listed(folder, files := find_data(folder)):
        cause = f"{printable(folder) or repr(folder)} is not a folder."
        raise DataError(cause, "Give one with input/ and target/ in it.")
    whole, folder = folder, choose_split(folder, split, files)
    if (sides := pair_folders(folder, files)) is None:
        raise DataError(f"{printable(folder)} lacks input/ or target/.", "Put each pair in those two, under one name.")
    inputs, targets = (_by_name(side, files) for side in sides)
    alone = [own[name] for own, other in ((inputs, targets), (targets, inputs)) for name in own if name not in other]
    if unpaired := [item.name for item in alone if has_picture_suffix(item.name)]:
        cause = f"there is not exactly one partner of the same name for {name_some(unpaired)}."
        raise DataError(cause, "Add it, or rename them.")
    pairs = [Pair(**vars(item), target=targets[name]) for name, item in inputs.items() if name in targets]
    if not pairs:
        raise DataError(f"{printable(folder)} holds no pictures.", "Check the path.")
    strays = [unreadable_item(item.name, "it is not one of a pair of pictures.", "not pictures") for item in alone]
    source = Source(split=None if folder == whole else f"{split}, in {printable(folder)}")
    return replace(Examples.of(folder, [*pairs, *strays]), source=source)


def _by_name(folder: str, files: Files) -> dict[str, Item]:
    """By the path within `folder`. A picture's extension and letter case count only where two would be confused."""
    groups = defaultdict[str, dict[str, Item]](dict)
    for item in walk(folder, None, files):
        name = class_name(item.name.removeprefix(printable(folder)).lstrip("/\\"))
        groups[(name.rpartition(".")[0] if has_picture_suffix(name) else name).casefold()][name] = item
    return {name if len(group) > 1 else stem: item for stem, group in groups.items() for name, item in group.items()}

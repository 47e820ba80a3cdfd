"""Two folders that hold the same scenes: before and after."""

from collections.abc import Collection
from contextlib import suppress
from itertools import islice

import numpy as np

from expertgate.errors import PictureError
from expertgate.inputs.layout import contents, subfolders, way_down
from expertgate.inputs.names import last_name, words
from expertgate.inputs.walking import LOCAL, Files

_INPUTS = (
    "input lr lq low noisy noise blur blurry blurred hazy rainy rain dark degraded damaged corrupted before source"
)
_TARGETS = "target gt groundtruth hr hq high clean sharp clear original restored after output reference label norain"
_COMPARED = 6


def pair_folders(folder: str, files: Files = LOCAL) -> tuple[str, str] | None:
    """Its input/ and target/, or another such two, as noisy/ and clean/ are. They may be in a wrapper."""
    inside = subfolders(way_down(folder, files, to_splits=False)[-1], files)
    # DIV2K_train_LR is called "lr" beside DIV2K_train_HR.
    shared = set(words(last_name(inside[0]))) & set(words(last_name(inside[1]))) if len(inside) == 2 else set[str]()
    sides = [
        [path for name in names.split() for path in inside if _is_called(path, name, shared)]
        for names in (_INPUTS, _TARGETS)
    ]
    if not all(sides):
        return None
    inputs, targets = sides[0][0], sides[1][0]
    return (inputs, targets) if len(inside) == 2 or are_named_so(inputs, targets) else None


def are_named_so(inputs: str, targets: str) -> bool:
    """Whether their names alone say that they are pairs. Classes, too, may be called low and high."""
    return _is_called(inputs, "input") and _is_called(targets, "target")


def show_the_same(inputs: str, targets: str, files: Files) -> bool:
    """Whether pictures of one name are much more alike than those of two."""
    ours, theirs = (
        {last_name(path).rpartition(".")[0]: path for path in contents(side, files)} for side in (inputs, targets)
    )
    shared = [name for name in ours if name in theirs]
    if len(shared) < max(2, 0.9 * max(len(ours), len(theirs))):
        return False
    with suppress(PictureError):
        names = list(islice(shared, 0, None, max(1, len(shared) // _COMPARED)))
        before, after = (np.stack([_outline(side[name], files) for name in names]) for side in (ours, theirs))
        return bool(np.square(before - after).sum() < 0.5 * np.square(before - np.roll(after, 1, 0)).sum())
    return False


def _outline(path: str, files: Files) -> np.ndarray:
    """Small and standardised, so that noise, blur and darkness leave it as it was."""
    grey = np.asarray(files.item(path, None).load(16).convert("L"), float)
    return np.asarray((grey - grey.mean()) / (grey.std() + 1))


def _is_called(folder: str, name: str, apart_from: Collection[str] = ()) -> bool:
    own = [word for word in words(last_name(folder)) if word not in apart_from]
    return "".join(own).removesuffix("images") in (name, f"{name}s")

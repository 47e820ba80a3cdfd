"""The pictures that `predict` is asked about."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import count
from numbers import Number
from typing import Any

from expertgate.inputs.arrays import is_array, is_batch
from expertgate.inputs.datasets import dataset_item, is_dataset
from expertgate.inputs.items import Item, file_item, unreadable_item
from expertgate.inputs.walking import is_folder, walk


def find_inputs(inputs: object) -> Iterator[Item]:
    """The items in a picture, a folder, a batch, a data set or any iterable of those, lazily and in order.

    Nothing is refused here: what cannot be read becomes an item that fails to load, so the rest are still answered.
    """
    return _find(inputs, count())


def is_single(inputs: object) -> bool:
    """Whether this is one picture (readable or not), rather than a folder or a collection."""
    if isinstance(inputs, str | os.PathLike):
        return not is_folder(os.fsdecode(inputs))
    if is_array(inputs):
        return not is_batch(inputs)
    if isinstance(inputs, bytes | bytearray | memoryview | Mapping | io.IOBase):
        return True
    return not (isinstance(inputs, Iterable) or is_dataset(inputs))


def count_inputs(inputs: Any) -> int | None:
    """How many items `find_inputs` gives, or None if counting them would use up an iterator."""
    if is_single(inputs):
        return 1
    if _is_pair(inputs):
        return count_inputs(inputs[0])
    if isinstance(inputs, str | os.PathLike):
        return sum(1 for _ in find_inputs(inputs))
    if is_array(inputs) or is_dataset(inputs):
        return len(inputs)
    # A DataLoader has a length, but going through it would decode every picture.
    if isinstance(inputs, Iterator) or not isinstance(inputs, Sized) or hasattr(inputs, "dataset"):
        return None
    total = 0
    for part in inputs:  # type: ignore[attr-defined]
        if (number := count_inputs(part)) is None:
            return None
        total += number
    return total


def single_item(picture: Any, position: int, label: str | None = None) -> Item:
    if isinstance(picture, str | os.PathLike):
        return file_item(os.fsdecode(picture), label)
    return Item(f"#{position}", picture, label)


def _find(inputs: Any, positions: Iterator[int]) -> Iterator[Item]:
    if is_single(inputs):
        yield single_item(inputs, next(positions))
    elif _is_pair(inputs):
        yield from _find(inputs[0], positions)
    elif isinstance(inputs, str | os.PathLike):
        for item in _walk_or_fail(os.fsdecode(inputs)):
            next(positions)
            yield item
    elif is_dataset(inputs):
        for index in range(len(inputs)):
            yield dataset_item(inputs, index, f"#{next(positions)}")
    elif is_array(inputs):
        for picture in inputs:
            yield single_item(picture, next(positions))
    else:
        for part in inputs:
            yield from _find(part, positions)


def _is_pair(value: object) -> bool:
    """Whether this is a picture or a batch with numeric labels, as a DataLoader gives. Text would be a path."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return isinstance(value[1], Number) or (is_array(value[1]) and value[1].ndim <= 1)


def _walk_or_fail(folder: str) -> Iterator[Item]:
    items = walk(folder)
    yield next(items, None) or unreadable_item(folder, "the folder holds no pictures. Check the path.")
    yield from items

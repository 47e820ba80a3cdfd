"""The pictures that `predict` is asked about."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from copy import replace
from functools import partial
from itertools import count
from numbers import Number
from typing import Any

from PIL import Image

from expertgate.errors import DataError
from expertgate.inputs.arrays import is_array, is_batch
from expertgate.inputs.datasets import dataset_item, example_picture, is_dataset, is_stream, picture_key, rows_of, taken
from expertgate.inputs.hugging_face import Columns, has_splits, is_hugging_face
from expertgate.inputs.items import Item, file_item, unreadable_item
from expertgate.inputs.walking import as_folder, as_path, walk_or_fail
from expertgate.runtime.addresses import elsewhere, is_uri, shown

_IN_A_COLUMN = (Image.Image, str, bytes, dict)


type Fetch = Callable[[str], Iterable[Item]]


def find_inputs(inputs: object, fetch: Fetch | None = None) -> Iterator[Item]:
    """The items in a picture, a folder, a batch, a data set or any iterable of those, lazily and in order.

    What cannot be read becomes an item that fails to load, so the rest are still answered. Only a data set whose
    pictures cannot be found at all raises `DataError`. `fetch` gives the items at an address.
    """
    return _find(inputs, count(), fetch)


def is_single(inputs: object) -> bool:
    """Whether this is one picture (readable or not), rather than a folder or a collection."""
    if isinstance(inputs, str | os.PathLike):
        return as_folder(inputs) is None
    if is_array(inputs):
        return not is_batch(inputs)
    if isinstance(inputs, Mapping):
        return not has_splits(inputs) and _batch_in(inputs) is None
    if isinstance(inputs, bytes | bytearray | memoryview | io.IOBase):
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
    if is_stream(inputs):
        return None
    if is_array(inputs) or is_dataset(inputs) or is_hugging_face(inputs):
        return len(inputs)
    if isinstance(inputs, Mapping):
        return count_inputs([*inputs.values()] if has_splits(inputs) else _batch_in(inputs))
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
        if remedy := elsewhere(path := as_path(picture)):
            reason = f"an address, and not a path on this machine. {remedy}"
            return replace(unreadable_item(shown(path), reason), label=label)
        return file_item(path, label)
    return Item(f"#{position}", partial(example_picture, picture) if isinstance(picture, Mapping) else picture, label)


def _find(inputs: Any, positions: Iterator[int], fetch: Fetch | None) -> Iterator[Item]:
    if fetch and is_uri(inputs):
        next(positions)
        yield from fetch(inputs)
    elif is_single(inputs):
        yield single_item(inputs, next(positions))
    elif _is_pair(inputs):
        yield from _find(inputs[0], positions, fetch)
    elif isinstance(inputs, str | os.PathLike):
        for item in walk_or_fail(as_path(inputs)):
            next(positions)
            yield item
    elif has_splits(inputs):
        for split, part in inputs.items():
            yield from (Item(f"{split}#{at}", picture) for at, picture in enumerate(Columns(part).pictures()))
    elif isinstance(inputs, Mapping):
        yield from _find(_batch_in(inputs), positions, fetch)
    elif is_hugging_face(inputs):
        yield from (Item(f"#{next(positions)}", picture) for picture in Columns(inputs).pictures())
    elif is_stream(inputs):
        for row in rows_of(inputs):
            yield from _find(example_picture(row) if isinstance(row, tuple | list) else row, positions, fetch)
    elif is_dataset(inputs):
        for index in range(len(inputs)):
            yield dataset_item(inputs, index, f"#{next(positions)}")
    elif is_array(inputs):
        for picture in inputs:
            yield from (
                _find(picture, positions, fetch)
                if isinstance(picture, str)
                else [single_item(picture, next(positions))]
            )
    else:
        for part in taken(inputs):
            yield from _find(part, positions, fetch)


def _batch_in(columns: Mapping[Any, Any]) -> Any:
    """The pictures, if this is several rows, as a DataLoader or a slice of a data set gives them."""
    with suppress(DataError):
        value = columns[picture_key(columns)]
        if is_array(value):
            return value if is_batch(value) else None
        if isinstance(value, list) and all(is_array(one) or isinstance(one, _IN_A_COLUMN) for one in value):
            return value
    return None


def _is_pair(value: object) -> bool:
    """Whether this is a picture or a batch with numeric labels, as a DataLoader gives. Text would be a path."""
    if not isinstance(value, tuple | list) or len(value) != 2:
        return False
    return isinstance(value[1], Number) or (is_array(value[1]) and value[1].ndim <= 1)

"""Data sets and their rows, known by their methods so that torch need not be imported."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from expertgate.errors import DataError, PictureError
from expertgate.inputs.arrays import is_array
from expertgate.inputs.items import Item
from expertgate.inputs.labels import label_column, label_name, picture_column
from expertgate.inputs.pictures import load_picture


def is_dataset(value: object) -> bool:
    """Whether this is a map-style torch data set."""
    return hasattr(value, "__getitem__") and hasattr(value, "__len__") and not hasattr(value, "__iter__")


def is_stream(value: object) -> bool:
    """Whether this is an IterableDataset. Both libraries use that name."""
    return any(base.__name__ == "IterableDataset" for base in type(value).__mro__)


def rows_of(stream: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from taken(iter(stream))
    except Exception as error:  # A stream cannot go on after an error, so this is not one picture's fault.
        raise DataError(f"{what_it_raised(error)}.", "Mend or remove that example.") from error


def dataset_item(dataset: Any, index: int, name: str, label: str | None = None) -> Item:
    return Item(name, lambda: example_picture(example_at(dataset, index)), label)


def example_picture(example: Any) -> Any:
    """The picture in a (picture, label) pair or in a dict. Raises `PictureError`."""
    if isinstance(example, Mapping):
        try:
            return as_picture(example if _is_stored(example) else example[picture_key(example)])
        except DataError as error:
            raise PictureError(error.cause, error.remedy) from error
    return example[0] if isinstance(example, tuple | list) and example else example


def picture_key(row: Mapping[Any, Any]) -> Any:
    return picture_column(row, [name for name, value in row.items() if isinstance(value, Image.Image)])


def example_label(example: Any, index: int, names: Sequence[object] = ()) -> str:
    if isinstance(example, Mapping):
        return label_name(example[label_column(example, ())], index, names)
    if not isinstance(example, tuple | list) or len(example) < 2:
        cause = f"the data set's example #{index} is not a (picture, label) pair."
        raise DataError(cause, "Return pairs, or give labels.")
    return label_name(example[1], index, names)


def dataset_has_labels(dataset: Any) -> bool:
    with suppress(PictureError):
        if isinstance(first := example_at(dataset, 0), Mapping):
            return label_column(first, (), needed=False) is not None
        return isinstance(first, tuple | list) and len(first) > 1
    return True


def dataset_labels(dataset: Any) -> list[str | None]:
    """Each example's class; None where the data set fails to give the example."""
    names = class_names(dataset)
    targets = _listed_targets(dataset)
    if targets is not None and len(targets) == len(dataset):
        listed: list[str | None] = [label_name(target, index, names) for index, target in enumerate(targets)]
        # A subclass may relabel its examples and leave `targets` as it was.
        if all(_label(dataset, index, names) in (listed[index], None) for index in {0, len(listed) - 1}):
            return listed
    return [_label(dataset, index, names) for index in range(len(dataset))]


def _listed_targets(dataset: Any) -> Sequence[Any] | None:
    """The labels as torchvision lists them, which saves decoding every picture for its label."""
    if _is_subset(dataset):
        targets = _listed_targets(dataset.dataset)
        return None if targets is None else [targets[index] for index in dataset.indices]
    return None if getattr(dataset, "target_transform", None) else getattr(dataset, "targets", None)


def class_names(dataset: Any) -> Sequence[object]:
    if _is_subset(dataset):
        return class_names(dataset.dataset)
    names = getattr(dataset, "classes", None)
    # Transformed labels no longer index the names.
    if not hasattr(names, "__len__") or isinstance(names, Mapping | set) or getattr(dataset, "target_transform", None):
        return ()
    return list(dataset.classes)


def _is_subset(dataset: object) -> bool:
    return hasattr(dataset, "dataset") and hasattr(dataset, "indices")


def _label(dataset: Any, index: int, names: Sequence[object]) -> str | None:
    with suppress(PictureError):
        return example_label(example_at(dataset, index), index, names)
    return None


def as_picture(value: Any) -> Any:
    if isinstance(value, Mapping) and _is_stored(value):
        value = value["bytes"] or value["path"]
    if value is None:
        raise PictureError("the row has no picture.")
    with suppress(ValueError):  # Ragged lists are left for `load_picture` to refuse.
        return np.asarray(value) if isinstance(value, list) else value
    return value


def _is_stored(value: Mapping[Any, Any]) -> bool:
    """Whether this is a picture as Hugging Face stores it."""
    return value.keys() == {"bytes", "path"}


def example_at(dataset: Any, index: int) -> Any:
    try:
        return dataset[index]
    except Exception as error:  # The data set decodes its own files, and may raise anything on a bad one.
        raise PictureError(what_it_raised(error)) from error


def what_it_raised(error: Exception) -> str:
    return f"the data set raised {type(error).__name__}: {' '.join(str(error).split())}"


def taken(values: Iterable[Any]) -> Iterable[Any]:
    """`values`, each safe from an iterator that uses its array or image again for the next, as a camera does."""
    return values if isinstance(values, Collection) else map(_copied, values)


def _copied(value: Any) -> Any:
    if isinstance(value, Image.Image):
        with suppress(PictureError):  # It fails again in its turn.
            return load_picture(value)
    if is_array(value):
        return value.copy() if isinstance(value, np.ndarray) else value.detach().clone()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return {name: _copied(part) for name, part in value.items()}
    if isinstance(value, tuple | list | deque):
        return (tuple if isinstance(value, tuple) else list)(map(_copied, value))
    return value

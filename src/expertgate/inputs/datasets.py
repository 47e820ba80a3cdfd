"""Data sets of torch and of Hugging Face, known by their methods so that neither need be imported."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from expertgate.errors import DataError, PictureError
from expertgate.inputs.items import Item
from expertgate.inputs.labels import label_column, label_name, picture_column


def is_dataset(value: object) -> bool:
    """Whether this is a map-style torch data set."""
    return hasattr(value, "__getitem__") and hasattr(value, "__len__") and not hasattr(value, "__iter__")


def is_stream(value: object) -> bool:
    """Whether this is an IterableDataset. Both libraries use that name."""
    return any(base.__name__ == "IterableDataset" for base in type(value).__mro__)


def is_hugging_face(value: object) -> bool:
    return all(hasattr(value, name) for name in ("features", "with_format", "select_columns", "cast_column"))


def has_splits(value: object) -> bool:
    """Whether this is a DatasetDict or an IterableDatasetDict."""
    return isinstance(value, Mapping) and bool(value) and all(map(is_hugging_face, value.values()))


class Columns:
    """A Hugging Face data set, without the format or transform that was set on it for some other model.

    Its pictures come as their files' bytes or paths, so they are decoded as any other picture is, and only when asked.
    """

    def __init__(self, dataset: Any) -> None:
        self._data, self._features = dataset.with_format(None), dataset.features
        if self._features is None:  # A stream loses its features in `map`.
            first: dict[str, Any] = next(rows_of(self._data), {})
            self._features = dict.fromkeys(first)
            pictures = [name for name, value in first.items() if isinstance(value, Image.Image)]
        else:
            pictures = self._typed("Image")
        self._picture = picture_column(self._features, pictures)
        self._image = type(self._features[self._picture]) if self._picture in self._typed("Image") else None
        if self._image:
            self._data = self._data.cast_column(self._picture, self._image(decode=False))
        self._pictures = self._data.select_columns([self._picture])

    def pictures(self) -> Iterator[Any]:
        """A function for each row, which gives its picture."""
        if is_stream(self._data):
            return (partial(self._load, row) for row in rows_of(self._pictures))
        return (partial(self._load_row, index) for index in range(len(self._pictures)))

    def labelled_pictures(self) -> Iterator[tuple[Any, str | None]]:
        if not is_stream(self._data):
            return zip(self.pictures(), self.labels(), strict=True)
        # A stream may come in another order each time, so a picture and its label are taken from the same row.
        column = self._label_column()
        rows = enumerate(rows_of(self._data.select_columns([self._picture, column])))
        return ((partial(self._load, row), self._name(column, row[column], at)) for at, row in rows)

    def labels(self) -> Iterator[str | None]:
        """None for a row that has no label."""
        column = self._label_column()
        alone = self._data.select_columns([column])
        values = (row[column] for row in rows_of(alone)) if is_stream(alone) else alone[:][column]
        return (self._name(column, value, at) for at, value in enumerate(values))

    def has_labels(self) -> bool:
        return label_column(self._features, self._typed("ClassLabel"), needed=False) is not None and any(self.labels())

    def _label_column(self) -> str:
        return str(label_column(self._features, self._typed("ClassLabel")))

    def _name(self, column: str, value: object, position: int) -> str | None:
        names = getattr(self._features[column], "names", ())
        # Among plain numbers, -1 may be a class like any other.
        return None if value is None or (names and value == -1) else label_name(value, position, names)

    def _typed(self, kind: str) -> list[str]:
        return [name for name, feature in self._features.items() if type(feature).__name__ == kind]

    def _load_row(self, index: int) -> Any:
        return self._load(_example(self._pictures, index))

    def _load(self, row: Mapping[str, Any]) -> Any:
        value = row[self._picture]
        if self._image and value and not value["bytes"] and "://" in (value["path"] or ""):
            try:
                return self._image().decode_example(value)  # Only the library can reach into an archive or a hub.
            except Exception as error:
                raise PictureError(_raised(error)) from error
        return _as_picture(value)


def rows_of(stream: Iterable[Any]) -> Iterator[Any]:
    try:
        yield from stream
    except Exception as error:  # A stream cannot go on after an error, so this is not one picture's fault.
        raise DataError(f"{_raised(error)}. Mend or remove that example.") from error


def dataset_item(dataset: Any, index: int, name: str, label: str | None = None) -> Item:
    return Item(name, lambda: example_picture(_example(dataset, index)), label)


def example_picture(example: Any) -> Any:
    """The picture in a (picture, label) pair or in a dict. Raises `PictureError`."""
    if isinstance(example, Mapping):
        try:
            return _as_picture(example if _is_stored(example) else example[picture_key(example)])
        except DataError as error:
            raise PictureError(str(error)) from error
    return example[0] if isinstance(example, tuple | list) and example else example


def picture_key(row: Mapping[Any, Any]) -> Any:
    return picture_column(row, [name for name, value in row.items() if isinstance(value, Image.Image)])


def example_label(example: Any, index: int, names: Sequence[object] = ()) -> str:
    if isinstance(example, Mapping):
        return label_name(example[label_column(example, ())], index, names)
    if not isinstance(example, tuple | list) or len(example) < 2:
        raise DataError(
            f"the data set's example #{index} is not a (picture, label) pair. Return pairs, or give labels."
        )
    return label_name(example[1], index, names)


def dataset_has_labels(dataset: Any) -> bool:
    with suppress(PictureError):
        if isinstance(first := _example(dataset, 0), Mapping):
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
        return example_label(_example(dataset, index), index, names)
    return None


def _as_picture(value: Any) -> Any:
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


def _example(dataset: Any, index: int) -> Any:
    try:
        return dataset[index]
    except Exception as error:  # The data set decodes its own files, and may raise anything on a bad one.
        raise PictureError(_raised(error)) from error


def _raised(error: Exception) -> str:
    return f"the data set raised {type(error).__name__}: {' '.join(str(error).split())}"

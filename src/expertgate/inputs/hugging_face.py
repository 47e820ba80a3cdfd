"""Examples that are read afresh on each pass: streams, and Hugging Face data sets, known by their methods."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from PIL import Image

from expertgate.errors import DataError, Option, PictureError
from expertgate.inputs.datasets import (
    as_picture,
    class_names,
    example_at,
    example_label,
    example_picture,
    is_stream,
    rows_of,
    what_it_raised,
)
from expertgate.inputs.items import Examples, Item, unreadable_item
from expertgate.inputs.labels import Labels, label_column, label_name, label_names, picture_column


def is_hugging_face(value: object) -> bool:
    return all(hasattr(value, name) for name in ("features", "with_format", "select_columns", "cast_column"))


def has_splits(value: object) -> bool:
    """Whether this is a DatasetDict or an IterableDatasetDict."""
    return isinstance(value, Mapping) and bool(value) and all(map(is_hugging_face, value.values()))


def with_label(data: Any, column: object) -> Any:
    """A data set, or each of its splits, with that column as the one headed "label"."""
    if has_splits(data):
        return {name: with_label(part, column) for name, part in data.items()}
    names = list(data.features or next(rows_of(data.with_format(None)), {}))
    if column not in names:
        cause = f"the data set has no column {column!r}, only {', '.join(map(repr, names))}."
        raise DataError(cause, t"Give one of those as {Option('label')}.")
    if column == "label":
        return data
    return data.remove_columns([name for name in names if name.lower() == "label"]).rename_column(column, "label")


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
        return self._load(example_at(self._pictures, index))

    def _load(self, row: Mapping[str, Any]) -> Any:
        value = row[self._picture]
        if self._image and value and not value["bytes"] and "://" in (value["path"] or ""):
            try:
                return self._image().decode_example(value)  # Only the library can reach into an archive or a hub.
            except Exception as error:
                raise PictureError(what_it_raised(error)) from error
        return as_picture(value)


NO_PICTURES = "the data holds no pictures.", "Give at least one."


def read_columns(origin: str, dataset: Any, labels: Labels, *, labelled: bool) -> Examples:
    columns = Columns(dataset)
    if labelled and labels is None:
        return _in_passes(origin, list(columns.labels()), columns.labelled_pictures, labelled=True)
    return _with_labels(origin, columns.pictures, labels if labelled else None)


def read_stream(stream: Any, labels: Labels, *, labelled: bool) -> Examples:
    origin, classes = type(stream).__name__, class_names(stream)
    if not labelled or labels is not None:
        given = labels if labelled else None
        return _with_labels(origin, lambda: (partial(example_picture, row) for row in rows_of(stream)), given)

    def rows() -> Iterator[tuple[Any, str | None]]:
        for at, row in enumerate(rows_of(stream)):
            yield partial(example_picture, row), example_label(row, at, classes)

    return _in_passes(origin, [name for _, name in rows()], rows, labelled=True)


def _with_labels(origin: str, pictures: Callable[[], Iterable[Any]], labels: Labels) -> Examples:
    count = sum(1 for _ in pictures())
    names: Sequence[str | None] = [None] * count if labels is None else label_names(labels, count)
    return _in_passes(origin, names, lambda: zip(pictures(), names, strict=False), labelled=labels is not None)


def _in_passes(
    origin: str, names: Sequence[str | None], rows: Callable[[], Iterable[tuple[Any, str | None]]], *, labelled: bool
) -> Examples:
    """Examples that are read afresh on each pass, and never held. `names` are the labels that the first pass found."""
    count, classes = len(names), {name for name in names if name is not None}
    if not count:
        raise DataError(*NO_PICTURES)
    if labelled and not classes:
        raise DataError(f"{origin} has no labels: every one is -1 or missing.", "Give a split that has them.")
    changed = f"{origin} gave other examples when it was read again.", "Give list(dataset) instead."

    def items() -> Iterator[Item]:
        at = -1
        for at, (picture, name) in enumerate(rows()):
            if labelled and name is None:
                yield unreadable_item(f"#{at}", "it has no label.")
            elif labelled and name not in classes:
                raise DataError(*changed)
            else:
                yield Item(f"#{at}", picture, name)
        if at + 1 != count:
            raise DataError(*changed)

    return Examples(origin, tuple(sorted(classes)), count, items)

"""Examples that are read afresh on each pass: streams, and Hugging Face data sets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from expertgate.errors import DataError
from expertgate.inputs.datasets import (
    class_names,
    example_label,
    example_picture,
    rows_of,
)
from expertgate.inputs.hugging_face import Columns
from expertgate.inputs.items import Examples, Item, unreadable_item
from expertgate.inputs.labels import label_names

NO_PICTURES = "the data holds no pictures. Give at least one."


def read_columns(origin: str, dataset: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
    columns = Columns(dataset)
    if labelled and labels is None:
        return _in_passes(origin, list(columns.labels()), columns.labelled_pictures, labelled=True)
    return _with_labels(origin, columns.pictures, labels if labelled else None)


def read_stream(stream: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
    origin, classes = type(stream).__name__, class_names(stream)
    if not labelled or labels is not None:
        return _with_labels(
            origin, lambda: (partial(example_picture, row) for row in rows_of(stream)), labels if labelled else None
        )

    def rows() -> Iterator[tuple[Any, str | None]]:
        for at, row in enumerate(rows_of(stream)):
            yield partial(example_picture, row), example_label(row, at, classes)

    return _in_passes(origin, [name for _, name in rows()], rows, labelled=True)


def _with_labels(origin: str, pictures: Callable[[], Iterable[Any]], labels: Iterable[object] | None) -> Examples:
    count = sum(1 for _ in pictures())
    names: Sequence[str | None] = [None] * count if labels is None else label_names(labels, count)
    return _in_passes(origin, names, lambda: zip(pictures(), names, strict=False), labelled=labels is not None)


def _in_passes(
    origin: str, names: Sequence[str | None], rows: Callable[[], Iterable[tuple[Any, str | None]]], *, labelled: bool
) -> Examples:
    """Examples that are read afresh on each pass, and never held. `names` are the labels that the first pass found."""
    count, classes = len(names), {name for name in names if name is not None}
    if not count:
        raise DataError(NO_PICTURES)
    if labelled and not classes:
        raise DataError(f"{origin} has no labels: every one is -1 or missing. Give a split that has them.")
    changed = f"{origin} gave other examples when it was read again. Give list(dataset) instead."

    def items() -> Iterator[Item]:
        at = -1
        for at, (picture, name) in enumerate(rows()):
            if labelled and name is None:
                yield unreadable_item(f"#{at}", "it has no label.")
            elif labelled and name not in classes:
                raise DataError(changed)
            else:
                yield Item(f"#{at}", picture, name)
        if at + 1 != count:
            raise DataError(changed)

    return Examples(origin, tuple(sorted(classes)), count, items)

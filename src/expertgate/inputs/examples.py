"""The data that `learn` and `evaluate` are given."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from expertgate.errors import DataError
from expertgate.inputs.arrays import is_array
from expertgate.inputs.datasets import (
    Columns,
    class_names,
    dataset_has_labels,
    dataset_item,
    dataset_labels,
    example_label,
    example_picture,
    has_splits,
    is_dataset,
    is_hugging_face,
    is_stream,
    rows_of,
)
from expertgate.inputs.finding import is_single, single_item
from expertgate.inputs.folders import SPLIT_NAMES, Split, read_folder, subfolders
from expertgate.inputs.items import Examples, Item, unreadable_item
from expertgate.inputs.labels import label_name
from expertgate.inputs.names import printable
from expertgate.inputs.tables import TABLE_SUFFIXES, read_table
from expertgate.inputs.video import has_video_suffix
from expertgate.inputs.walking import is_folder

_NO_PICTURES = "the data holds no pictures. Give at least one."


def read_examples(data: Any, labels: Iterable[object] | None = None, *, labelled: bool, split: Split) -> Examples:
    """Understand `data`, without decoding it. Raises `DataError`.

    `data` is a folder, a CSV or TSV file, pictures or a batch (with `labels`), (picture, label) pairs, dicts, or a
    data set of torch or Hugging Face. `split` picks the part of data that has splits. Labels count only if `labelled`.
    """
    if isinstance(data, str | os.PathLike):
        path = os.fsdecode(data)
        if labels is not None:
            raise DataError(f"{printable(path)} brings its own labels. Leave out labels, or give a list of pictures.")
        return _read_path(path, labelled=labelled, split=split)
    if has_splits(data):
        name = _choose_split(data, split, labelled and labels is None)
        return _read_columns(f"the data set's {name!r} split", data[name], labels, labelled=labelled)
    if is_hugging_face(data):
        return _read_columns("the data set", data, labels, labelled=labelled)
    if is_stream(data):
        return _read_stream(data, labels, labelled=labelled)
    if is_dataset(data):
        return _read_dataset(data, labels, labelled=labelled)
    return _read_pictures(data, labels, labelled=labelled)


def has_labels(data: Any) -> bool:
    """False for a folder that has no folders in it, and for a data set of pictures alone."""
    if has_splits(data):
        data = data[_choose_split(data, "train", labelled=False)]
    if is_hugging_face(data):
        return Columns(data).has_labels()
    if is_dataset(data):
        return dataset_has_labels(data)
    if not isinstance(data, str | os.PathLike) or not is_folder(path := os.fsdecode(data)):
        return True
    return bool(subfolders(path))


def _read_path(path: str, *, labelled: bool, split: Split) -> Examples:
    if is_folder(path):
        return read_folder(path, labelled=labelled, split=split)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` takes "" for the current folder)
        raise DataError(f"{printable(path) or repr(path)} does not exist. Check the path.")
    if has_video_suffix(path):
        raise DataError(f"{printable(path)} is a video. Add --kind forecast, or save its frames as pictures.")
    if not path.lower().endswith(TABLE_SUFFIXES) or not os.path.isfile(path):  # noqa: PTH113
        raise DataError(
            f"{printable(path)} is neither a folder nor a CSV file. Give a folder of pictures (unpack an archive "
            "first), or a table of path and label saved as CSV."
        )
    return read_table(path, labelled=labelled)


def _choose_split(splits: Any, split: Split, labelled: bool) -> Any:
    found = [key for name in SPLIT_NAMES[split] for key in splits if str(key).lower() == name]
    if not found:
        first = str(next(iter(splits)))
        raise DataError(
            f"the data set has no {split!r} split, only {', '.join(repr(str(key)) for key in splits)}. "
            f"Give the one to use, such as dataset[{first!r}]."
        )
    # Competitions publish the test split without labels, beside a validation split that has them.
    return next((key for key in found if labelled and found[1:] and Columns(splits[key]).has_labels()), found[0])


def _read_columns(origin: str, dataset: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
    columns = Columns(dataset)
    if labelled and labels is None:
        return _in_passes(origin, list(columns.labels()), columns.labelled_pictures, labelled=True)
    return _with_labels(origin, columns.pictures, labels if labelled else None)


def _read_stream(stream: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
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
    names: Sequence[str | None] = [None] * count if labels is None else _name_labels(labels, count)
    return _in_passes(origin, names, lambda: zip(pictures(), names, strict=False), labelled=labels is not None)


def _in_passes(
    origin: str, names: Sequence[str | None], rows: Callable[[], Iterable[tuple[Any, str | None]]], *, labelled: bool
) -> Examples:
    """Examples that are read afresh on each pass, and never held. `names` are the labels that the first pass found."""
    count, classes = len(names), {name for name in names if name is not None}
    if not count:
        raise DataError(_NO_PICTURES)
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


def _read_dataset(dataset: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
    if not len(dataset):
        raise DataError(_NO_PICTURES)
    names: Sequence[str | None] = [None] * len(dataset)
    if labelled:
        names = dataset_labels(dataset) if labels is None else _name_labels(labels, len(dataset))
    items = [dataset_item(dataset, index, f"#{index}", name) for index, name in enumerate(names)]
    return Examples.of(type(dataset).__name__, items)


def _read_pictures(data: Any, labels: Iterable[object] | None, *, labelled: bool) -> Examples:
    pictures = _as_list(data)
    if not pictures:
        raise DataError(_NO_PICTURES)
    if all(isinstance(entry, tuple | list) and len(entry) == 2 for entry in pictures):
        if labels is None:
            labels = [label for _, label in pictures]
        pictures = [picture for picture, _ in pictures]
    elif labelled and labels is None and all(isinstance(entry, Mapping) for entry in pictures):
        labels = [example_label(row, index) for index, row in enumerate(pictures)]
    names: Sequence[str | None] = [None] * len(pictures)
    if labelled:
        if labels is None:
            raise DataError(
                "the pictures have no labels. Give labels, or (picture, label) pairs, or use --kind route "
                "(kind='route' in Python) for a bank that needs none."
            )
        names = _name_labels(labels, len(pictures))
    items = [single_item(picture, index, names[index]) for index, picture in enumerate(pictures)]
    return Examples.of("pictures in memory", items)


def _as_list(data: Any) -> list[Any]:
    if is_array(data):
        # One picture is never a data set, so here 3 x H x W is three grey pictures.
        if data.ndim != 4 and not (data.ndim == 3 and data.shape[2] > 4):
            raise DataError(
                f"an array of shape {tuple(data.shape)} is not a batch of pictures. "
                "Give N x H x W, N x H x W x C or N x C x H x W."
            )
    elif hasattr(data, "batch_size") and hasattr(data, "dataset"):
        raise DataError("a DataLoader gives batches, not pictures. Give its dataset instead.")
    elif is_single(data) or isinstance(data, Mapping):
        raise DataError(
            f"{type(data).__name__} is not a set of examples. Give a folder, a CSV, a list of pictures or a Dataset."
        )
    return list(data)


def _name_labels(labels: Iterable[object], expected: int) -> list[str]:
    scalar = not isinstance(labels, Iterable) or getattr(labels, "ndim", 1) == 0
    if scalar or isinstance(labels, str | bytes | Mapping | set):
        raise DataError(f"labels is a single {type(labels).__name__}. Give a list with one label for each picture.")
    names = [label_name(label, position) for position, label in enumerate(labels)]
    if len(names) != expected:
        raise DataError(f"there are {expected} pictures but {len(names)} labels. Give one label for each picture.")
    return names

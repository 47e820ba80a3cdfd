"""The data that `learn` and `evaluate` are given."""

import os
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from copy import replace
from typing import Any

from expertgate.errors import DataError, NoLabelsError
from expertgate.inputs.arrays import is_array, is_stack
from expertgate.inputs.datasets import (
    dataset_has_labels,
    dataset_item,
    dataset_labels,
    example_label,
    is_dataset,
    is_stream,
    taken,
)
from expertgate.inputs.finding import is_single, single_item
from expertgate.inputs.folders import SPLIT_NAMES, Split, read_folder, subfolders
from expertgate.inputs.hugging_face import NO_PICTURES, Columns, has_splits, is_hugging_face, read_columns, read_stream
from expertgate.inputs.items import Examples
from expertgate.inputs.labels import Labels, label_names
from expertgate.inputs.names import printable
from expertgate.inputs.tables import TABLE_SUFFIXES, read_table
from expertgate.inputs.walking import as_folder, as_path, is_folder


def read_examples(data: Any, labels: Labels = None, *, labelled: bool, split: Split) -> Examples:
    """Understand `data`, without decoding it. Raises `DataError`.

    `data` is a folder, a CSV or TSV file, pictures or a batch (with `labels`), (picture, label) pairs, dicts, or a
    data set of torch or Hugging Face. `split` picks the part of data that has splits. Labels count only if `labelled`.
    """
    if isinstance(data, str | os.PathLike):
        path = as_path(data)
        if labels is not None:
            cause = f"{printable(path)} brings its own labels."
            raise DataError(cause, "Leave out labels, or give a list of pictures.")
        return _read_path(path, labelled=labelled, split=split)
    if has_splits(data):
        examples = _read_split(data, split, labels, labelled)
        with suppress(DataError):  # There is none, or it has no labels.
            if split == "train" and labels is None:
                return replace(examples, validation=_read_split(data, "validation", None, labelled))
        return examples
    if is_hugging_face(data):
        return read_columns("the data set", data, labels, labelled=labelled)
    if is_stream(data):
        return read_stream(data, labels, labelled=labelled)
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
    return (folder := as_folder(data)) is None or bool(subfolders(folder))


def _read_path(path: str, *, labelled: bool, split: Split) -> Examples:
    if is_folder(path):
        return read_folder(path, labelled=labelled, split=split)
    if not os.path.exists(path):  # noqa: PTH110 (`Path.exists` takes "" for the current folder)
        raise DataError(f"{printable(path) or repr(path)} does not exist.", "Check the path.")
    if not path.lower().endswith(TABLE_SUFFIXES) or not os.path.isfile(path):  # noqa: PTH113
        remedy = "Give a folder of pictures (unpack an archive first), or a table of path and label saved as CSV."
        raise DataError(f"{printable(path)} is neither a folder nor a CSV file.", remedy)
    return read_table(path, labelled=labelled)


def _read_split(splits: Any, split: Split, labels: Labels, labelled: bool) -> Examples:
    name = _choose_split(splits, split, labelled and labels is None)
    return read_columns(f"the data set's {name!r} split", splits[name], labels, labelled=labelled)


def _choose_split(splits: Any, split: Split, labelled: bool) -> Any:
    found = [key for name in SPLIT_NAMES[split] for key in splits if str(key).lower() == name]
    if not found:
        first = str(next(iter(splits)))
        cause = f"the data set has no {split!r} split, only {', '.join(repr(str(key)) for key in splits)}."
        raise DataError(cause, f"Give the one to use, such as dataset[{first!r}].")
    # Competitions publish the test split without labels, beside a validation split that has them.
    return next((key for key in found if labelled and found[1:] and Columns(splits[key]).has_labels()), found[0])


def _read_dataset(dataset: Any, labels: Labels, *, labelled: bool) -> Examples:
    if not len(dataset):
        raise DataError(*NO_PICTURES)
    names: Sequence[str | None] = [None] * len(dataset)
    if labelled:
        names = dataset_labels(dataset) if labels is None else label_names(labels, len(dataset))
    items = [dataset_item(dataset, index, f"#{index}", name) for index, name in enumerate(names)]
    return Examples.of(type(dataset).__name__, items)


def _read_pictures(data: Any, labels: Labels, *, labelled: bool) -> Examples:
    if labels is None and _is_pictures_and_labels(data):
        data, labels = data
    pictures = _as_list(data)
    if not pictures:
        raise DataError(*NO_PICTURES)
    if all(isinstance(entry, tuple | list) and len(entry) == 2 for entry in pictures):
        if labels is None:
            labels = [label for _, label in pictures]
        pictures = [picture for picture, _ in pictures]
    elif labelled and labels is None and all(isinstance(entry, Mapping) for entry in pictures):
        labels = [example_label(row, index) for index, row in enumerate(pictures)]
    names: Sequence[str | None] = [None] * len(pictures)
    if labelled:
        if labels is None:
            raise NoLabelsError("the pictures have no labels.", "Give labels, or (picture, label) pairs.")
        names = label_names(labels, len(pictures))
    items = [single_item(picture, index, names[index]) for index, picture in enumerate(pictures)]
    return Examples.of("pictures in memory", items)


def _is_pictures_and_labels(data: Any) -> bool:
    """(X, y), as scikit-learn has them. Two of each would be two (picture, label) pairs."""
    if not (isinstance(data, tuple) and len(data) == 2):
        return False
    pictures, labels = data
    are_labels = isinstance(labels, list) or getattr(labels, "ndim", None) == 1
    are_pictures = isinstance(pictures, Sized) and not isinstance(pictures, str | bytes)
    return are_labels and are_pictures and len(pictures) == len(labels) > 2


def _as_list(data: Any) -> list[Any]:
    if is_array(data):
        if not is_stack(data):
            cause = f"an array of shape {tuple(data.shape)} is not a batch of pictures."
            raise DataError(cause, "Give N x H x W, N x H x W x C or N x C x H x W.")
    elif hasattr(data, "batch_size") and hasattr(data, "dataset"):
        raise DataError("a DataLoader gives batches, not pictures.", "Give its dataset instead.")
    elif is_single(data) or isinstance(data, Mapping):
        cause = f"{type(data).__name__} is not a set of examples."
        raise DataError(cause, "Give a folder, a CSV, a list of pictures or a Dataset.")
    return list(taken(data))

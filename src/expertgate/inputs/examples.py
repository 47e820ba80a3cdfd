"""The data that `learn` and `evaluate` are given."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from expertgate.errors import DataError
from expertgate.inputs.arrays import is_array
from expertgate.inputs.datasets import dataset_item, dataset_labels, is_dataset
from expertgate.inputs.finding import is_single, single_item
from expertgate.inputs.folders import Split, read_folder, subfolders
from expertgate.inputs.items import Examples
from expertgate.inputs.labels import label_name
from expertgate.inputs.names import printable
from expertgate.inputs.tables import TABLE_SUFFIXES, read_table
from expertgate.inputs.video import has_video_suffix
from expertgate.inputs.walking import is_folder

_NO_PICTURES = "the data holds no pictures. Give at least one."


def read_examples(data: object, labels: Iterable[object] | None = None, *, labelled: bool, split: Split) -> Examples:
    """Understand `data`, without decoding it. Raises `DataError`.

    `data` is a folder, a CSV or TSV file, pictures or a batch (with `labels`), (picture, label) pairs, or a map-style
    torch Dataset. `split` picks the part of a folder that holds train/ and test/. Labels count only if `labelled`.
    """
    if isinstance(data, str | os.PathLike):
        path = os.fsdecode(data)
        if labels is not None:
            raise DataError(f"{printable(path)} brings its own labels. Leave out labels, or give a list of pictures.")
        return _read_path(path, labelled=labelled, split=split)
    if is_dataset(data):
        return _read_dataset(data, labels, labelled=labelled)
    return _read_pictures(data, labels, labelled=labelled)


def has_labels(data: object) -> bool:
    """False for a folder that has no folders in it."""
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
    elif is_single(data):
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

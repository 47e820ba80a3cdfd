"""The data that `learn` and `evaluate` are given."""

import os
from collections.abc import Mapping, Sequence, Sized
from contextlib import suppress
from copy import replace
from typing import Any

from expertgate.errors import DataError, NoLabelsError, Option, OptionError
from expertgate.inputs.archives import files_at
from expertgate.inputs.arrays import is_array, is_stack
from expertgate.inputs.catalogue import read_table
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
from expertgate.inputs.folders import read_folder
from expertgate.inputs.hints import NO_HINTS, Hints
from expertgate.inputs.hugging_face import (
    NO_PICTURES,
    Columns,
    has_splits,
    is_hugging_face,
    read_columns,
    read_stream,
    with_label,
)
from expertgate.inputs.items import Examples
from expertgate.inputs.labels import Labels, label_names
from expertgate.inputs.names import has_table_suffix, printable
from expertgate.inputs.patterns import labels_by_pattern
from expertgate.inputs.splits import SERVED_BY, Split, plain_split
from expertgate.inputs.walking import LOCAL, Files, as_path, is_folder
from expertgate.runtime.addresses import elsewhere, shown


def read_examples(
    data: Any, labels: Labels = None, *, labelled: bool, split: Split, hints: Hints = NO_HINTS
) -> Examples:
    """Understand `data`, without decoding it. Raises `DataError`.

    `data` is a folder, an archive, a table, pictures or a batch (with `labels`), (picture, label) pairs, dicts, or a
    data set of torch or Hugging Face. `split` picks the part of data that has splits. Labels count only if `labelled`.
    """
    if hints.label is not None and labels is not None:
        raise OptionError(t"{Option('labels')} gives the labels, and {Option('label')} finds them.", "Give only one.")
    if isinstance(data, str | os.PathLike):
        path = as_path(data)
        if labels is not None:
            cause = f"{printable(path)} brings its own labels."
            raise DataError(cause, "Leave out labels, or give a list of pictures.")
        return _read_path(path, hints, labelled=labelled, split=split)
    if hints.label is not None:
        return _read_by_label(data, hints, split)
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
    """False for a folder or a data set of pictures alone."""
    if has_splits(data):
        data = data[_choose_split(data, "train", labelled=False)]
    if is_hugging_face(data):
        return Columns(data).has_labels()
    if is_dataset(data):
        return dataset_has_labels(data)
    try:
        if isinstance(data, str | os.PathLike):
            read_examples(data, labelled=True, split="train")
    except DataError:  # Any other fault shows again when it is read without them.
        return False
    return True


def refuse_address(path: str) -> None:
    if remedy := elsewhere(path):
        raise DataError(f"{printable(shown(path))} is an address, and not a path on this machine.", remedy)


def find_data(path: str) -> Files:
    """Where the folder, the archive or the file is. Raises `DataError` if there is none."""
    refuse_address(path)
    files = files_at(path)
    if not (os.path.exists(path) if files is LOCAL else files.is_file(path) or is_listed(path, files)):  # noqa: PTH110
        raise DataError(f"{printable(path) or repr(path)} does not exist.", "Check the path.")
    return files


def is_listed(path: str, files: Files) -> bool:
    """Whether it is a folder, or an archive that stands for one."""
    if files is LOCAL:
        return is_folder(path)
    with suppress(OSError):
        files.entries(path)
        return True
    return False


def _read_path(path: str, hints: Hints, *, labelled: bool, split: Split) -> Examples:
    if is_listed(path, files := find_data(path)):
        return read_folder(path, labelled=labelled, split=split, files=files, hints=hints)
    if not has_table_suffix(path) or not files.is_file(path):
        remedy = "Give a folder, a zip or tar archive, or a table as CSV, TSV, TXT, JSON Lines, Parquet or .xlsx."
        raise DataError(f"{printable(path)} is not a folder, an archive or a table that can be read.", remedy)
    return read_table(path, files, hints, labelled=labelled, split=split)


def _read_by_label(data: Any, hints: Hints, split: Split) -> Examples:
    """A column of a data set or of dicts, or a pattern on the names in a list of paths."""
    if has_splits(data) or is_hugging_face(data):
        return read_examples(with_label(data, hints.label), labelled=True, split=split)
    pictures = [] if is_dataset(data) or is_stream(data) else _as_list(data)
    if pictures and all(isinstance(row, Mapping) and hints.label in row for row in pictures):
        return _read_pictures(pictures, [row[hints.label] for row in pictures], labelled=True)
    if pictures and hints.label and not hints.column and all(isinstance(one, str | os.PathLike) for one in pictures):
        return labels_by_pattern(_read_pictures(pictures, None, labelled=False), hints.label)
    cause = t"the data has no such column as {Option('label')} names, and no names of files for a pattern."
    raise DataError(cause, t"Give a list with a label for each picture as {Option('labels')}.")


def _read_split(splits: Any, split: Split, labels: Labels, labelled: bool) -> Examples:
    name = _choose_split(splits, split, labelled and labels is None)
    return read_columns(f"the data set's {name!r} split", splits[name], labels, labelled=labelled)


def _choose_split(splits: Any, split: Split, labelled: bool) -> Any:
    found = [
        key
        for one in SERVED_BY[split]
        for key in sorted(splits, key=lambda key: len(str(key)))
        if plain_split(str(key)) == one
    ]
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

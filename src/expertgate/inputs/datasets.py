"""Map-style torch data sets, known by their methods so that torch need not be imported."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from expertgate.errors import DataError, PictureError
from expertgate.inputs.items import Item
from expertgate.inputs.labels import label_name


def is_dataset(value: object) -> bool:
    return hasattr(value, "__getitem__") and hasattr(value, "__len__") and not hasattr(value, "__iter__")


def dataset_item(dataset: Any, index: int, name: str, label: str | None = None) -> Item:
    return Item(name, partial(_picture, dataset, index), label)


def dataset_labels(dataset: Any) -> list[str | None]:
    """Each example's class; None where the data set fails to give the example."""
    names = _class_names(dataset)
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


def _class_names(dataset: Any) -> Sequence[object]:
    if _is_subset(dataset):
        return _class_names(dataset.dataset)
    names = getattr(dataset, "classes", None)
    # Transformed labels no longer index the names.
    if not hasattr(names, "__len__") or isinstance(names, Mapping | set) or getattr(dataset, "target_transform", None):
        return ()
    return list(dataset.classes)


def _is_subset(dataset: object) -> bool:
    return hasattr(dataset, "dataset") and hasattr(dataset, "indices")


def _label(dataset: Any, index: int, names: Sequence[object]) -> str | None:
    with suppress(PictureError):
        example = _example(dataset, index)
        if not isinstance(example, tuple | list) or len(example) < 2:
            raise DataError(
                f"the data set's example #{index} is not a (picture, label) pair. Return pairs, or give labels."
            )
        return label_name(example[1], index, names)
    return None


def _picture(dataset: Any, index: int) -> Any:
    example = _example(dataset, index)
    return example[0] if isinstance(example, tuple | list) and example else example


def _example(dataset: Any, index: int) -> Any:
    try:
        return dataset[index]
    except Exception as error:  # The data set decodes its own files, and may raise anything on a bad one.
        raise PictureError(f"the data set raised {type(error).__name__}: {' '.join(str(error).split())}") from error

"""Labels given in Python, as class names, and the columns that hold a data set's labels and pictures."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from PIL import Image

from expertgate.errors import DataError, NoLabelsError
from expertgate.inputs.names import class_name

type Labels = Iterable[object] | None

_PICTURE = re.compile(
    r"(image|img|picture|photo)s?(_?(file|path))?|pixel_values|(file_?)?path|file(_?name)?|jpe?g|png|x"
)
_LABEL = re.compile(r"(\w+_)?labels?|(label|class|category)(_?(name|id))?|cls|targets?|y")


def label_name(label: Any, position: int, names: Sequence[object] = ()) -> str:
    """The class of example `position`. An integer label is looked up in `names`, if there are any."""
    several = math.prod(label.shape) != 1 if hasattr(label, "shape") else isinstance(label, list | tuple | set | dict)
    if several or isinstance(label, Image.Image):
        raise DataError(f"the label of #{position} is not one name or number.", "Give each picture a single class.")
    if hasattr(label, "item"):
        label = label.item()
    if isinstance(label, Enum):
        label = label.name
    if isinstance(label, bytes):
        label = label.decode(errors="surrogateescape")
    if label is None or (isinstance(label, float) and math.isnan(label)) or not str(label).strip():
        raise DataError(f"#{position} has no label.", "Give it one, or leave the picture out.")
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if isinstance(label, int) and 0 <= label < len(names):
        label = names[label]
    return class_name(str(label).strip())


def label_names(labels: Iterable[object], expected: int) -> list[str]:
    scalar = not isinstance(labels, Iterable) or getattr(labels, "ndim", 1) == 0
    if scalar or isinstance(labels, str | bytes | Mapping | set):
        raise DataError(f"labels is a single {type(labels).__name__}.", "Give a list with one label for each picture.")
    names = [label_name(label, position) for position, label in enumerate(labels)]
    if len(names) != expected:
        raise DataError(f"there are {expected} pictures but {len(names)} labels.", "Give one label for each picture.")
    return names


def picture_column(columns: Collection[Any], pictures: Collection[Any]) -> Any:
    """Which of `columns` holds the pictures. `pictures` are those that are known to hold some."""
    found = list(pictures) or [name for name in columns if _PICTURE.fullmatch(str(name).lower())]
    # A picture is often given beside the path that it came from.
    found = [name for name in found if not re.search("path|file", str(name).lower())] or found
    return _only(columns, found, "image", "pictures")


def label_column(columns: Collection[Any], classes: Collection[Any], *, needed: bool = True) -> Any:
    """Which of `columns` holds the labels. `classes` are those that are known to hold classes."""
    found = [name for name in columns if name in classes or _LABEL.fullmatch(str(name).lower())]
    return _only(columns, found, "label", "labels") if found or needed else None


def _only(columns: Collection[Any], found: list[Any], usual: str, what: str) -> Any:
    found = [name for name in found if str(name).lower() == usual] or found
    if len(found) == 1:
        return found[0]
    if found:
        remedy = f"Rename the right column to {usual!r}, as dataset.rename_column({found[0]!r}, {usual!r}) does."
        raise DataError(f"the data set's {what} could be in {' or '.join(map(repr, found))}.", remedy)
    cause = f"the data set has no column of {what} among {', '.join(map(repr, columns)) or 'none'}."
    raise (NoLabelsError if usual == "label" else DataError)(cause, f"Rename the right one to {usual!r}.")

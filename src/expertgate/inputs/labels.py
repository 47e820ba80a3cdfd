"""Labels given in Python, as class names."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import Any

from PIL import Image

from expertgate.errors import DataError
from expertgate.inputs.names import class_name


def label_name(label: Any, position: int, names: Sequence[object] = ()) -> str:
    """The class of example `position`. An integer label is looked up in `names`, if there are any."""
    several = math.prod(label.shape) != 1 if hasattr(label, "shape") else isinstance(label, list | tuple | set | dict)
    if several or isinstance(label, Image.Image):
        raise DataError(f"the label of #{position} is not one name or number. Give each picture a single class.")
    if hasattr(label, "item"):
        label = label.item()
    if isinstance(label, Enum):
        label = label.name
    if isinstance(label, bytes):
        label = label.decode(errors="surrogateescape")
    if label is None or (isinstance(label, float) and math.isnan(label)) or not str(label).strip():
        raise DataError(f"#{position} has no label. Give it one, or leave the picture out.")
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    if isinstance(label, int) and 0 <= label < len(names):
        label = names[label]
    return class_name(str(label).strip())

"""Labels given in Python, as class names."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import Any

from expertgate.errors import DataError
from expertgate.inputs.arrays import is_array
from expertgate.inputs.names import class_name


def label_name(label: Any, position: int, names: Sequence[object] = ()) -> str:
    """The class of example `position`. An integer label is looked up in `names`, if there are any."""
    several = math.prod(label.shape) != 1 if hasattr(label, "shape") else isinstance(label, list | tuple | set | dict)
    if several or not (is_array(label) or label is None or _has_text(label)):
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


def _has_text(label: object) -> bool:
    """Whether `str` gives the label's value. A mask's or a plain object's would give its address in memory."""
    return " at 0x" not in str(label)

"""Which examples are good and which are faulty, by what their folders or their labels are called."""

import os
from pathlib import PurePath

from expertgate.inputs import Examples, Item
from expertgate.inputs.names import words

GOOD, ANOMALOUS = "good", "anomalous"
_GOOD = {GOOD, "ok", "okay", "normal", "nominal", "pass", "passed", "defect free", "no defect", "non defective"}
_FAULTY = {ANOMALOUS, "anomaly", "anomalies", "abnormal", "bad", "ng", "nok", "not ok", "fail", "failed", "faulty"}
_FAULTY |= {"fault", "faults", "defect", "defects", "defective", "reject", "rejects", "rejected"}


def named(name: str) -> str | None:
    """The verdict that a label or a folder's name stands for."""
    plain = " ".join(words(name))
    return GOOD if plain in _GOOD else ANOMALOUS if plain in _FAULTY else None


def filed_as(item: Item, examples: Examples) -> str | None:
    """By its label, or else by the innermost folder of the data that says."""
    if item.label is not None:
        return named(item.label)
    root, folders = PurePath(os.path.normpath(examples.origin)), PurePath(os.path.normpath(item.name)).parent
    names = (root.name, *folders.relative_to(root).parts) if folders.is_relative_to(root) else ()
    return next(filter(None, map(named, reversed(names))), None)


def unnamed(examples: Examples) -> str | None:
    """What the examples are that nothing says of: faults go by any name beside good/, and good parts beside bad/."""
    found = {filed_as(item, examples) for item in examples}
    return ANOMALOUS if GOOD in found else GOOD if ANOMALOUS in found else None

"""The types and shapes of the stored tensors. Those of networks are checked by the networks that load them."""

from collections.abc import Mapping

import msgspec

from expertgate.store.manifest import Part, TaskRecord

MAX_HEADER = 10**7

type _Layout = Mapping[str, tuple[str, tuple[int | str, ...]]]
"""By name. A letter is a size that must be the same wherever it stands."""

_STATISTICS: _Layout = {
    "counts": ("I64", ("C",)),
    "means": ("F32", ("C", "F")),
    "factor": ("F16", ("R", "F")),
    "remainder": ("F32", ("F",)),
    "sketches": ("F16", ("S", 32)),
}
_ROUNDED: _Layout = {"factor": ("I8", ("R", "F")), "steps": ("F32", ("R",))}
_CENTRES: _Layout = {
    "centres.levels": ("I8", ("K", "W")),
    "centres.steps": ("F32", ("K",)),
    "centres.weights": ("F32", ("K",)),
    "centres.labels": ("I64", ("K",)),
}
_OPTIONAL = ("sketches", "ceiling", "kernel_losses", "leeway")
_ANY_GATE: _Layout = {"held_back.log_errors": ("F32", ("H",)), "held_back.labels": ("I64", ("H",))}
_GATES: Mapping[str, _Layout] = {
    "gaussian": {
        "losses": ("F32", (2, 33)),
        "ceiling": ("F32", ()),
        "kernel_losses": ("F32", (5,)),
        "leeway": ("F16", ("L", "F")),
    },
    "autoencoder": {
        "mean": ("F32", ("F",)),
        "std": ("F32", ("F",)),
        "encoder.weight": ("F16", ("F", 100)),
        "encoder.bias": ("F16", (1, 100)),
        "decoder.weight": ("F16", (100, "F")),
        "decoder.bias": ("F16", (1, "F")),
    },
}
_STRANGENESS: _Layout = {
    "landmarks": ("F16", ("L", "F")),
    "held_back.measures": ("F32", ("H", 6)),
    "held_back.boosts": ("F32", ("H",)),
}
_CORRECTIONS: _Layout = {"fingerprints": ("F16", ("N", 512)), "labels": ("I64", ("N",)), "times": ("I64", ("N",))}
LINEAR_TYPES = "linear", "adapter", "blend", "side"
_LINEAR: _Layout = {
    "kernel_losses": ("F32", (5,)),
    "losses": ("F32", (9, 33)),
    "tally.right": ("F32", (9, "C")),
    **{f"tally.{name}": ("F32", ("C",)) for name in ("eligible", "tried", "squares", "learned")},
}
_LINEAR_IN_FORMAT_1: _Layout = {"losses": ("F32", (9, 33)), "hits": ("F32", (9,)), "tried": ("F32", ())}


class _Tensor(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]


def misfit(content: bytes, part: Part, task: TaskRecord, gate: str | None, features: int | None = None) -> str | None:
    """Why `content` cannot be this part of `task`, in a bank with that type of gate and number of features."""
    try:
        if (length := int.from_bytes(content[:8], "little")) > MAX_HEADER:
            raise ValueError
        header = msgspec.json.decode(content[8 : 8 + length], type=dict[str, msgspec.Raw])
        tensors = {name: msgspec.json.decode(raw, type=_Tensor) for name, raw in header.items() if name[:2] != "__"}
    except ValueError, RecursionError:
        return "it is not a safetensors file"
    # A tensor with no rows costs no bytes, however long the rows are said to be.
    if any(size > len(content) for tensor in tensors.values() for size in tensor.shape):
        return "it claims a tensor that is larger than itself"
    of_gate = {**_ANY_GATE, **_GATES.get(gate, {})} if part == task.gate and gate else {}
    of_gate |= _STRANGENESS if of_gate and gate == "gaussian" and tensors.keys() & _STRANGENESS else {}
    linear = _LINEAR_IN_FORMAT_1 if "hits" in tensors else _LINEAR
    of_expert = linear if part == task.expert and task.expert_type in LINEAR_TYPES else {}
    layout = {**(_STATISTICS if part == task.statistics else {}), **of_gate, **of_expert}
    layout |= _ROUNDED if part == task.statistics and "steps" in tensors else {}
    layout |= _CENTRES if part == task.statistics and tensors.keys() & _CENTRES else {}
    layout |= _CORRECTIONS if part == task.corrections else {}
    sizes: dict[int | str, int] = {"C": task.rows, **({"F": features} if features else {})}
    for name, (dtype, shape) in layout.items():
        if (found := tensors.get(name)) is None:
            if name in _OPTIONAL:
                continue
            return f"it lacks the tensor {name!r}"
        pairs = zip(shape, found.shape, strict=False)
        fitted = tuple(sizes.setdefault(size, own) if isinstance(size, str) else size for size, own in pairs)
        if (found.dtype, len(found.shape), found.shape) != (dtype, len(shape), fitted):
            return f"its tensor {name!r} has the wrong type or shape"
    return None

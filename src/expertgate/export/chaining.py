"""The models of two stages as one, in which the later runs only for a picture in doubt."""

from typing import Any

from expertgate.runtime.importing import require


def chained(first: Any, later: Any, prefix: str) -> Any:
    """`first`, whose last outputs are its advice and its doubt, gets `later` as a branch.

    `prefix` keeps the names of their values apart.
    """
    ir, outer, inner = require("onnxscript", "onnx").ir, first.graph, later.graph
    *answers, advice, doubt = outer.outputs
    names = [answer.name for answer in answers]
    made = (value for node in outer for value in node.outputs)
    for value in *made, *list(outer.initializers.values()):
        value.name = prefix + value.name
    for node in outer:
        node.name = prefix + node.name
    for own, shared in zip(inner.inputs, [*outer.inputs[:2], advice], strict=True):
        own.replace_all_uses_with(shared)
    inner.inputs.clear()
    for weight in [inner.initializers.pop(name) for name in list(inner.initializers)]:
        outer.register_initializer(weight)
    for value in inner.outputs:
        value.name = f"{prefix}later.{value.name}"
    kept = [ir.node("Identity", [answer]) for answer in answers]
    for node, name, answer in zip(kept, names, answers, strict=True):
        (value,) = node.outputs
        value.name, value.type, value.shape = f"{prefix}kept.{name}", answer.type, answer.shape
    sure = ir.Graph([], [node.outputs[0] for node in kept], nodes=kept, name=f"{prefix}sure")
    outer.append(branch := ir.node("If", [doubt], {"then_branch": inner, "else_branch": sure}, num_outputs=len(names)))
    for value, name, answer in zip(branch.outputs, names, answers, strict=True):
        value.name, value.type, value.shape = name, answer.type, answer.shape
    outer.outputs[:] = branch.outputs
    return first

"""A bank as one ONNX file. docs/export.md describes its inputs, outputs and metadata."""

import json
import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim

from expertgate.engine.loader import Loader
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import BankError, short_cause
from expertgate.export.chaining import chained
from expertgate.export.graph import Graph
from expertgate.results.answers import ACCEPT
from expertgate.runtime.importing import require
from expertgate.store.folder import Store, afresh
from expertgate.store.whole import new_file

__all__ = ["export_onnx"]

MOST_BYTES = 2 * 10**9  # Protocol Buffers, which ONNX files are, end at 2 GiB.
OPSET = 20


def export_onnx(bank: str | os.PathLike[str], file: str | os.PathLike[str]) -> Path:
    """Write the bank in the folder `bank` to a new file. Raises `BankError` with the reason if it cannot be."""
    ir, path = require("onnxscript", "onnx").ir, Path(file).expanduser()
    if os.path.lexists(path):
        raise BankError(f"cannot write {path}: it exists already.", "Choose another name, or delete it first.")
    if not os.path.isdir(path.parent):  # noqa: PTH112 (it never raises)
        raise BankError(f"cannot write {path}: there is no folder {path.parent}.", "Make it first.")
    loader = Loader(Store(bank), torch.device("cpu"), MOST_BYTES, torch.float32)
    content = ir.to_proto(afresh(lambda: _model(Snapshots(loader)()))).SerializeToString()
    try:
        with new_file(path) as stream:
            stream.write(content)
    except OSError as error:
        raise BankError(f"cannot write {file}: {error.strerror}.", "Choose another name or folder.") from error
    return path


def _model(bank: Snapshot) -> Any:
    if not bank.kind.portable:
        cause = f"a {bank.kind.name} bank cannot be exported: its answers are not labels."
        raise BankError(cause, "Use `serve` to ship it.")
    # Tracing is slow, so the plain cases are refused first. Experts are stored in half precision and run in single.
    weights = sum(stage.encoder.weights.size for stage in bank.setup.stages)
    _check_size(weights + 2 * sum(task.expert.size for task in bank.tasks if task.expert))
    model, passes = _trace(bank, last := len(bank.stages) - 1), require("onnx_ir.passes.common", "onnx")
    for stage in reversed(range(last)):
        model = chained(_trace(bank, stage), model, f"stage{stage}.")
    passes.ClearMetadataAndDocStringPass()(model)  # Its stack traces hold the paths of this machine.
    passes.DeduplicateHashedInitializersPass()(model)  # Metrics share a task's statistics, and each got a copy.
    _check_size(sum(value.const_value.nbytes for value in model.graph.initializers.values()))
    _, accept = model.graph.inputs  # An input that has an initial value may be left out.
    accept.const_value = require("onnxscript", "onnx").ir.tensor(torch.tensor(ACCEPT).numpy(), name=accept.name)
    model.graph.register_initializer(accept)
    model.metadata_props["tasks"] = json.dumps([task.name for task in bank.tasks])
    model.metadata_props["classes"] = json.dumps([bank.kind.labels(task) for task in bank.tasks])
    return model


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        cause = f"the file would take about {size / 1e9:.1f} GB, and one ONNX file holds 2."
        raise BankError(cause, "Export a `copy` of fewer tasks.")


def _trace(bank: Snapshot, stage: int) -> Any:
    graph, size = Graph(bank, stage).eval(), bank.setup.stages[stage].encoder.size
    with torch.no_grad(), _quiet():
        # Whatever is made on first use must be made now, from real tensors.
        labels = max(len(bank.kind.labels(task)) for task in bank.tasks)
        more = torch.tensor(ACCEPT), *[torch.ones(len(bank.tasks), 2 + labels)] * bool(stage)
        graph.answer(torch.zeros(1, 3, size, size, dtype=torch.uint8), *more)
        try:
            example = torch.zeros(48, 64, 3, dtype=torch.uint8)
            sides = [{0: Dim("height"), 1: Dim("width")}, *[None] * len(more)]
            traced = torch.export.export(graph, (example, *more), dynamic_shapes=sides)
            options: Any = {"output_names": graph.outputs, "opset_version": OPSET, "verbose": False}
            program = torch.onnx.export(traced, dynamic_shapes=sides, **options)
        except Exception as error:  # Plug-ins and timm's networks may raise anything.
            types = {task.expert_type or bank.setup.gate for task in bank.tasks}
            parts = ", ".join(sorted({bank.setup.encoder.model, *types}))
            cause = short_cause(error.__cause__ or error)
            remedy = "Use `serve` to ship the bank."
            raise BankError(f"ONNX cannot express one of {parts} ({cause}).", remedy) from error
    assert program is not None
    return program.model


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter's remarks are about our code, and of no use to the user."""
    with warnings.catch_warnings(action="ignore"), ExitStack() as stack:
        for logger in map(logging.getLogger, ("torch.onnx", "onnxscript")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        yield

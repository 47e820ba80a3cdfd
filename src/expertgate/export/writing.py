"""What can be exported, and a file that is whole or absent."""

import json
import logging
import os
import warnings
from pathlib import Path
from typing import Any

import torch
from torch.export import Dim

from expertgate.errors import BankError
from expertgate.export.graph import Graph
from expertgate.extras import require
from expertgate.loaded import Loader, Snapshot
from expertgate.store import Store, afresh
from expertgate.store.files import new_file

MOST_BYTES = 2 * 10**9  # Protocol Buffers, which ONNX files are, end at 2 GiB.
OPSET = 20


def export_onnx(bank: str | os.PathLike[str], file: str | os.PathLike[str]) -> Path:
    """Write the bank in the folder `bank` to a new file. Raises `BankError` with the reason if it cannot be."""
    loader, path = Loader(Store(bank), torch.device("cpu"), MOST_BYTES, torch.float32), Path(file).expanduser()
    model = afresh(lambda: _model(loader.snapshot(), path))
    content = require("onnxscript", "onnx").ir.to_proto(model).SerializeToString()
    try:
        with new_file(path) as stream:
            stream.write(content)
    except OSError as error:
        raise BankError(f"cannot write {file}: {error.strerror}. Choose another name or folder.") from error
    return path


def _model(bank: Snapshot, path: Path) -> Any:
    _check(bank, path)
    model = _trace(bank)
    model.metadata_props["tasks"] = json.dumps([task.name for task in bank.tasks])
    model.metadata_props["classes"] = json.dumps([task.classes for task in bank.tasks])
    return model


def _check(bank: Snapshot, path: Path) -> None:
    if (kind := bank.setup.kind) not in ("classify", "route"):
        raise BankError(f"a {kind} bank cannot be exported: its answers are not labels. Use `serve` to ship it.")
    # Weights are stored in half precision and run in single.
    if (size := 2 * sum(part.size for part in bank.manifest.parts) + bank.setup.encoder.weights.size) > MOST_BYTES:
        raise BankError(
            f"the file would take about {size / 1e9:.1f} GB, and one ONNX file holds 2. Export a `copy` of fewer tasks."
        )
    if os.path.lexists(path):
        raise BankError(f"cannot write {path}: it exists already. Choose another name, or delete it first.")
    if not os.path.isdir(path.parent):  # noqa: PTH112 (it never raises)
        raise BankError(f"cannot write {path}: there is no folder {path.parent}. Make it first.")
    require("onnxscript", "onnx")


def _trace(bank: Snapshot) -> Any:
    graph, size = Graph(bank).eval(), bank.setup.encoder.size
    for library in "torch.onnx", "onnxscript":
        logging.getLogger(library).setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        # Whatever is made on first use must be made now, from real tensors.
        graph.answer(torch.zeros(1, 3, size, size, dtype=torch.uint8))
        try:
            traced = torch.export.export(
                graph,
                (torch.zeros(48, 64, 3, dtype=torch.uint8),),
                dynamic_shapes=[{0: Dim("height"), 1: Dim("width")}],
            )
            names = ["task", "label", "confidence", "tasks"]
            program = torch.onnx.export(traced, output_names=names, opset_version=OPSET, verbose=False)
        except Exception as error:  # Plug-ins and timm's networks may raise anything.
            parts = ", ".join(sorted({bank.setup.encoder.model, *(task.expert_type or "route" for task in bank.tasks)}))
            cause = str(error.__cause__ or error).partition("\n")[0][:120]
            raise BankError(f"ONNX cannot express one of {parts} ({cause}). Use `serve` to ship the bank.") from error
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # They hold stack traces, with the paths of this machine.
    return program.model

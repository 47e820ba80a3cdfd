"""Graphs that OpenVINO runs on the processor. It fuses the small steps between products, and needs no compiler."""

import ctypes
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from threading import local
from typing import Any
from weakref import WeakSet

import torch
from torch import Tensor

from expertgate.runtime.devices import float_precision
from expertgate.runtime.locks import ProcessLock

_CONVERTER = "openvino.tools.ovc"


def _import_quietly() -> Any:
    """Without its model converter, whose import reports to Intel. OpenVINO takes a missing one in its stride."""
    if _CONVERTER in sys.modules:
        return import_module("openvino")
    sys.modules[_CONVERTER] = None  # type: ignore[assignment]
    try:
        return import_module("openvino")
    finally:
        del sys.modules[_CONVERTER]


openvino = _import_quietly()
ops = openvino.opset13

type Node = Any


def constant(value: Tensor | float | Sequence[int]) -> Node:
    return ops.constant(torch.as_tensor(value).contiguous().numpy(), shared_memory=True)


class Compiled:
    """A graph of one input, for any number of threads to call. A forked process compiles its own."""

    def __init__(self, graph: Callable[[Node], Sequence[Node]], example: Tensor) -> None:
        given = ops.parameter([*example.shape], example.numpy().dtype)
        self._model = openvino.Model([*graph(given)], [given])
        self._compiled: dict[tuple[int, int], Any] = {}
        _LIVING.add(self)
        self._lock, self._thread, self._cores = ProcessLock(), local(), torch.get_num_threads()

    def __call__(self, given: Tensor) -> list[Tensor]:
        """On as many cores as torch has in this thread. Their number does not change the results."""
        key, requests = (os.getpid(), torch.get_num_threads()), vars(self._thread).setdefault("requests", {})
        if key not in requests:
            requests[key] = self._for(*key).create_infer_request()
        return [torch.from_numpy(one) for one in requests[key].infer(given.contiguous().numpy()).to_tuple()]

    def _for(self, process: int, cores: int) -> Any:
        with self._lock:
            if (process, cores) not in self._compiled:
                at_once = max(1, self._cores // cores)
                floats = "bf16" if float_precision(torch.device("cpu")) == torch.bfloat16 else "f32"
                settings = {"INFERENCE_PRECISION_HINT": floats, "ENABLE_CPU_PINNING": False}
                settings |= {"NUM_STREAMS": str(at_once), "INFERENCE_NUM_THREADS": at_once * cores}
                self._compiled[process, cores] = openvino.Core().compile_model(self._model, "CPU", settings)
            return self._compiled[process, cores]


def _abandon() -> None:
    """Freeing a compiled graph joins its threads, which a forked process does not inherit. So it never frees one."""
    for graph in _LIVING:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(graph))


_LIVING = WeakSet[Compiled]()
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_abandon)

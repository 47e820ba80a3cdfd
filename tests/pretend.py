"""A pretend accelerator. It computes on the CPU, and refuses to mix its tensors with the CPU's, as CUDA does.

torch cannot forget a device, so `install` is for a process of its own.
"""

import torch
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from expertgate.runtime import devices

NAME = "pretend"
aten = torch.ops.aten
_COPIES = {aten.copy_, aten._to_copy}
_INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
_FACTORIES = [aten.empty.memory_format, aten.empty_strided.default, aten.linspace.default, aten.eye.default]
_FACTORIES += [aten.arange.default, aten.arange.start, aten.arange.start_step]
_LIBRARIES = []

watchers = []
"""Each is called with every operation that runs on the device, and may raise."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        layout = {"strides": held.stride(), "storage_offset": held.storage_offset(), "dtype": held.dtype}
        tensor = cls._make_wrapper_subclass(cls, held.shape, device=f"{NAME}:0", **layout)
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"OnDevice({self.held!r})"

    def tolist(self):
        return self.held.tolist()

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _run(operation, *args, **kwargs or {})


def _run(operation, *args, **kwargs):
    for watch in watchers:
        watch(operation)
    _check(operation, args, kwargs)
    leaves = (device := kwargs.get("device")) is not None and device.type != NAME
    if device is not None and not leaves:
        kwargs["device"] = torch.device("cpu")
    result = operation(*_each(_held, args), **{name: _each(_held, value) for name, value in kwargs.items()})
    if (returns := operation._schema.returns) and returns[0].alias_info and returns[0].alias_info.is_write:
        written = kwargs.get("out", args[0])
        assert not isinstance(written, OnDevice) or written.shape == written.held.shape, f"{operation} cannot resize"
        return written
    return result if leaves else _each(_on_device, result)


def _each(change, value):
    """torch's own `tree_map` would take longer than the operations."""
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)([_each(change, one) for one in value])
    return change(value)


def _held(value):
    return value.held if isinstance(value, OnDevice) else value


def _on_device(value):
    if isinstance(value, torch.Tensor) and value.dtype == torch.float64:
        raise TypeError("the device has no float64, as MPS has none")
    return OnDevice(value) if isinstance(value, torch.Tensor) else value


def _check(operation, args, kwargs):
    """As on CUDA, a single number may come from the CPU, and so may the indices into a tensor on the device."""
    if operation.overloadpacket in _COPIES:
        return
    if operation.overloadpacket in _INDEXING:
        args = args[0], args[2:]

    def check(one):
        on_cpu = isinstance(one, torch.Tensor) and not isinstance(one, OnDevice) and one.ndim and one.numel()
        if on_cpu or isinstance(one, torch.Generator):
            raise RuntimeError(f"{operation} mixes the device with the CPU")

    _each(check, [args, *kwargs.values()])


def install():
    _setup_privateuseone_for_python_backend(NAME)
    # Operations with no tensor among their arguments, such as `torch.zeros`, do not reach the subclass.
    _LIBRARIES.append(library := torch.library.Library("aten", "IMPL"))
    for operation in _FACTORIES:
        library.impl(operation, lambda *args, _own=operation, **kwargs: _run(_own, *args, **kwargs), "PrivateUse1")
    library.impl("_copy_from", lambda source, target, _=False: _run(aten.copy_.default, target, source), "PrivateUse1")
    getattr(torch, NAME).get_amp_supported_dtype = lambda: [torch.float16]
    devices.ACCELERATORS += (NAME,)

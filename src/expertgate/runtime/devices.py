"""Where networks run, and in which precision."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress

import torch
from torch import Tensor
from torch.backends import cuda, cudnn

from expertgate.errors import EncoderError, Option, short_cause
from expertgate.runtime.locks import ProcessLock
from expertgate.runtime.threads import one_to_a_core

PIECE = 64
ACCELERATORS = ("cuda", "mps")  # No other has been tried.

_ON_CPU = Option("device", "cpu")
_FLOAT32_SETTINGS = ProcessLock()

logger = logging.getLogger(__name__)


def listed_device(device: str | torch.device | None) -> torch.device:
    """The device asked for; by default CUDA, else MPS, else the CPU. It is not started, and so may not work."""
    name = "auto" if device is None else str(device)
    listed = ["cpu"] if name == "cpu" else [*_accelerators(), "cpu"]
    if name not in ("auto", *listed):
        raise EncoderError(f"the device {name!r} is not available here.", f"Choose from: {', '.join(listed)}.")
    return torch.device(listed[0] if name == "auto" else name)


def choose_device(device: str | torch.device | None) -> torch.device:
    """The `listed_device`, once it has been seen to work. If the default does not, the CPU."""
    chosen = listed_device(device)
    if chosen.type == "cpu" or not (fault := _fault(chosen)):
        return chosen
    if device not in (None, "auto"):
        remedy = t"Put that right, perhaps with a newer driver or another build of torch, or use {_ON_CPU}."
        raise EncoderError(f"the device {str(device)!r} cannot be used ({fault}).", remedy)
    logger.warning("using the CPU, since %s cannot be used (%s).", chosen, fault)
    return torch.device("cpu")


def _accelerators() -> list[str]:
    """Those that the driver lists, whether or not they work."""
    found = torch.accelerator.current_accelerator()
    if found is None or found.type not in ACCELERATORS or not (count := torch.accelerator.device_count()):
        return []
    return [found.type, *(f"{found.type}:{index}" for index in range(count))]


def _fault(device: torch.device) -> str | None:
    """Only running something shows that the driver is too old, or that torch has no code for the card."""
    try:
        with warnings.catch_warnings(action="ignore"):  # They say the same, in a dozen lines.
            torch.ones(1, device=device).add(1).item()
    except Exception as error:  # Starting CUDA raises several unrelated types.
        return short_cause(error)
    return None


def float_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the device has instructions for it. It is then about 3 times as fast; emulated, 9 times slower."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    fast = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    has = fast and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if has else torch.float32


def fastest_precision(device: torch.device) -> torch.dtype:
    """For DINOv2, which was trained in float16, and which has a forward pass in integers."""
    if device.type == "cuda":
        return torch.float16
    is_x86 = (
        sys.platform != "darwin"
        and device.type == "cpu"
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )
    return torch.int8 if is_x86 else float_precision(device)


def training_precision(device: torch.device) -> torch.autocast:
    """Our networks are small. On a GPU they wait for the launches, which casts would only add to."""
    enabled = device.type == "cpu" and float_precision(device) == torch.bfloat16
    return torch.autocast("cpu", torch.bfloat16, enabled=enabled, cache_enabled=False)


def map_pieces(
    run: Callable[[Tensor], Sequence[Tensor]], batch: Tensor, device: torch.device, precision: torch.dtype
) -> list[Tensor]:
    """Run a network on a batch, in pieces, such that no picture's results depend on its neighbours.

    Low precision rounds coarsely, and may round differently for each shape of batch. So on a CPU each picture goes
    alone, with one core to itself, which is also faster than sharing every operation among the cores.
    """
    run = torch.no_grad()(run)
    if torch.compiler.is_exporting():
        return list(run(batch))
    if device.type != "cpu":
        with _without_tf32() if precision == torch.float32 else nullcontext():
            pieces = _on_accelerator(run, batch, device, PIECE)
    elif precision == torch.int8 and len(batch) == 1:
        pieces = [run(batch)]  # Integers add up exactly, so a lone picture may have every core.
    elif precision == torch.float32:
        # The activations of larger pieces would dwarf the budget for experts.
        pieces = [run(piece) for piece in torch.split(batch, 8)]
    else:
        pieces = list(one_to_a_core().map(run, torch.split(batch, 1)))
    return [torch.cat([piece.cpu() for piece in results])[: len(batch)] for results in zip(*pieces, strict=True)]


@contextmanager
def _without_tf32() -> Iterator[None]:
    """By default cuDNN rounds float32 to 10 bits. The settings are the whole process's, so they are put back."""
    with _FLOAT32_SETTINGS, ExitStack() as undo:
        # torch refuses to read this older switch once the newer ones differ from it, and other threads may read it.
        with suppress(RuntimeError):
            if cudnn.allow_tf32:
                cudnn.allow_tf32 = False
                undo.callback(setattr, cudnn, "allow_tf32", True)
        for one in cudnn.conv, cuda.matmul:  # type: ignore[attr-defined]
            if one.fp32_precision == "tf32":
                one.fp32_precision = "ieee"
                undo.callback(setattr, one, "fp32_precision", "tf32")
        yield


def _on_accelerator[T](run: Callable[[Tensor], T], batch: Tensor, device: torch.device, size: int) -> list[T]:
    """Every piece has one shape. Copies from pinned memory do not wait for the piece before."""
    pins = device.type == "cuda"  # Elsewhere the copy must wait, or its source might be freed first.
    pinned = torch.empty(-(-len(batch) // size), size, *batch.shape[1:], dtype=batch.dtype, pin_memory=pins)
    pinned.flatten(0, 1)[: len(batch)], pinned.flatten(0, 1)[len(batch) :] = batch, 0
    try:
        return [run(piece.to(device, non_blocking=pins)) for piece in pinned]
    except torch.OutOfMemoryError:
        if size == 1:
            raise
    # Outside the handler, whose traceback would keep the failed piece's activations.
    return _on_accelerator(run, batch, device, size // 2)

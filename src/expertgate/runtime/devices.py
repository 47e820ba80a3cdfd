"""Where networks run, and in which precision."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from expertgate.errors import EncoderError
from expertgate.runtime.threads import one_to_a_core

PIECE = 64


def choose_device(device: str | torch.device | None) -> torch.device:
    """The device asked for; by default CUDA, else MPS, else the CPU."""
    name = "auto" if device is None else str(device)
    available = ["cpu"]
    if name != "cpu" and (found := torch.accelerator.current_accelerator(check_available=True)):
        numbered = [f"{found.type}:{index}" for index in range(torch.accelerator.device_count())]
        available[:0] = [found.type, *numbered] if found.type in ("cuda", "mps") else []  # No other has been tried.
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise EncoderError(f"the device {name!r} is not available here.", f"Choose from: {', '.join(available)}.")
    return torch.device(name)


def float_precision(device: torch.device) -> torch.dtype:
    """bfloat16 where the device has instructions for it. It is then about 3 times as fast; emulated, 9 times slower."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32
    fast = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
    has = fast and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))
    return torch.bfloat16 if has else torch.float32


def fastest_precision(device: torch.device) -> torch.dtype:
    """For a network that keeps its sums in float32. Integers round most coarsely, so bfloat16 goes before them."""
    if device.type == "cuda":
        return torch.float16
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return torch.int8 if is_x86 and float_precision(device) == torch.float32 else float_precision(device)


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
        pieces = _on_accelerator(run, batch, device)
    elif precision == torch.float32:
        # The activations of larger pieces would dwarf the budget for experts.
        pieces = [run(piece) for piece in torch.split(batch, 8)]
    else:
        pieces = list(one_to_a_core().map(run, torch.split(batch, 1)))
    return [torch.cat([piece.cpu() for piece in results])[: len(batch)] for results in zip(*pieces, strict=True)]


def _on_accelerator[T](run: Callable[[Tensor], T], batch: Tensor, device: torch.device, size: int = PIECE) -> list[T]:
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

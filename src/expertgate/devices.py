"""Where networks run, and in which precision."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Barrier, Lock

import torch
from torch import Tensor

from expertgate.errors import EncoderError

PIECE = 64
_STARTING = Lock()


def choose_device(device: str | torch.device | None) -> torch.device:
    """The device asked for; by default CUDA, else MPS, else the CPU."""
    name = "auto" if device is None else str(device)
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    available = [*(["cuda", *cuda] if cuda else []), *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise EncoderError(f"the device {name!r} is not available here. Choose from: {', '.join(available)}.")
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
        with _STARTING:
            threads = _one_to_a_core(torch.get_num_threads(), os.getpid())
        pieces = list(threads.map(run, torch.split(batch, 1)))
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


def side_by_side[T, U](first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Run two jobs at once, each on half the cores."""
    cores = torch.get_num_threads()
    half = max(1, cores // 2)
    try:
        with ThreadPoolExecutor(1, initializer=_use_cores, initargs=(half,)) as threads:
            started = threads.submit(first)
            _use_cores(half)
            result = second()
            return started.result(), result
    finally:
        torch.set_num_threads(cores)


@cache
def _one_to_a_core(cores: int, process: int) -> ThreadPoolExecutor:
    """They are kept, since starting them changes, for a moment, the number of cores that any new thread takes on.

    A forked `process` inherits no threads, and so gets its own.
    """
    threads, together = ThreadPoolExecutor(cores, initializer=_use_cores, initargs=(1,)), Barrier(cores)
    list(threads.map(lambda _: together.wait(), range(cores)))
    torch.set_num_threads(cores)
    return threads


def _use_cores(cores: int) -> None:
    torch.get_num_threads()  # A thread's first call takes on the process's value, so it must come before ours.
    torch.set_num_threads(cores)

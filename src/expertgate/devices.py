"""Where networks run, and in which precision."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch import Tensor

from expertgate.errors import EncoderError

T = TypeVar("T")
U = TypeVar("U")


def choose_device(name: str | None) -> torch.device:
    """The device asked for; by default CUDA, else MPS, else the CPU."""
    cuda = [f"cuda:{index}" for index in range(torch.cuda.device_count())] if name != "cpu" else []
    available = [*(["cuda", *cuda] if cuda else []), *(["mps"] if torch.backends.mps.is_available() else []), "cpu"]
    if name is None or name == "auto":
        return torch.device(available[0])
    if name not in available:
        raise EncoderError(f"the device {name!r} is not available here. Choose from: {', '.join(available)}.")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether this is a CPU with bfloat16 instructions. It is then about 3 times as fast; emulated, 9 times slower."""
    return device.type == "cpu" and any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def training_precision(device: torch.device) -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16(device), cache_enabled=False)


def map_pieces(run: Callable[[Tensor], T], batch: Tensor, dtype: torch.dtype) -> list[T]:
    """Run a network on a batch, in pieces, such that no picture's result depends on its neighbours.

    bfloat16 rounds coarsely, and may round differently for each shape of batch, so there each picture goes alone, with
    one core to itself. That is also faster than sharing every operation among the cores.
    """
    run = torch.no_grad()(run)
    if dtype != torch.bfloat16:
        # On a CPU, the activations of larger pieces would dwarf the budget for experts.
        return [run(piece) for piece in torch.split(batch, 32 if torch.accelerator.is_available() else 8)]
    with _threads(torch.get_num_threads(), cores=1) as threads:
        return list(threads.map(run, torch.split(batch, 1)))


def side_by_side(first: Callable[[], T], second: Callable[[], U]) -> tuple[T, U]:
    """Run two jobs at once, each on half the cores."""
    half = max(1, torch.get_num_threads() // 2)
    with _threads(1, half) as threads:
        started = threads.submit(first)
        _use_cores(half)
        result = second()
        return started.result(), result


@contextmanager
def _threads(count: int, cores: int) -> Iterator[ThreadPoolExecutor]:
    before = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(count, initializer=_use_cores, initargs=(cores,)) as threads:
            yield threads
    finally:
        torch.set_num_threads(before)  # The last value set is also the one that new threads start with.


def _use_cores(cores: int) -> None:
    torch.get_num_threads()  # A thread's first call takes on the process's value, so it must come before ours.
    torch.set_num_threads(cores)

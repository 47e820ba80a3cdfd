"""What torch keeps for the whole process, shared among threads: its cores and its random generator."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Barrier

import torch

from expertgate.runtime.locks import ProcessLock

_STARTING, _GLOBAL_GENERATOR = ProcessLock(), ProcessLock()

if sys.platform != "win32":
    # OpenMP would wait for ever for the parent's threads, which a forked process does not inherit.
    os.register_at_fork(after_in_child=lambda: _use_cores(1))


@contextmanager
def seeded(seed: int) -> Iterator[torch.Generator]:
    """For making networks, whose layers draw from the global generator. The caller's own sequence is left as it was."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield torch.Generator().manual_seed(seed)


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


def one_to_a_core() -> ThreadPoolExecutor:
    """Threads of which each runs torch on one core."""
    with _STARTING:
        return _one_to_a_core(torch.get_num_threads(), os.getpid())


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

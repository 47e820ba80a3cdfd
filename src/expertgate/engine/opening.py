"""A bank's device, which is started when it is first needed, by each process for itself."""

import os

import torch

from expertgate.engine.loader import Loader
from expertgate.engine.snapshot import Snapshots
from expertgate.runtime.devices import choose_device, listed_device
from expertgate.runtime.locks import ProcessLock
from expertgate.store.folder import Store


class Opener:
    """Called, it gives the snapshots that this process can use.

    Once a process has started CUDA, none that it forks can use it. So opening a bank starts nothing, and a forked
    process keeps what its parent has loaded only if that is on the CPU.
    """

    def __init__(self, store: Store, device: str | torch.device | None, memory: int, exact: bool) -> None:
        listed_device(device)
        self._store, self._device, self._memory = store, device, memory
        self._precision = torch.float32 if exact else None
        self._lock = ProcessLock()
        # A parent's are never dropped: even freeing its tensors may call the device.
        self._opened: list[tuple[int, Snapshots]] = []

    def __call__(self) -> Snapshots:
        with self._lock:
            for process, snapshots in self._opened:
                if process == os.getpid() or snapshots.loader.device.type == "cpu":
                    return snapshots
            snapshots = Snapshots(Loader(self._store, choose_device(self._device), self._memory, self._precision))
            self._opened.append((os.getpid(), snapshots))
            return snapshots

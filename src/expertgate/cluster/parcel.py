"""A bank as the workers get it: through Ray's object store, so that they need neither its folder nor the model hub."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import torch

from expertgate.cluster.connection import ray
from expertgate.engine.loader import Loader
from expertgate.engine.snapshot import Snapshots
from expertgate.inputs import configure_pillow
from expertgate.runtime.devices import choose_device
from expertgate.store.folder import Store
from expertgate.store.manifest import EncoderSpec, Manifest, Part, Setup, TaskRecord


class _Sent(Store):
    def __init__(self, tasks: tuple[TaskRecord, ...], setup: Setup, parts: dict[Part, Any]) -> None:
        super().__init__("the bank")
        self._bank, self._sent = Manifest(setup=setup if tasks else None, tasks=tasks), parts

    def read(self) -> Manifest:
        return self._bank

    read_existing = read

    def load(self, part: Part, owner: str) -> bytes:
        return bytes(ray.get(self._sent[part]))


class _Offline(Loader):
    def weights(self, spec: EncoderSpec) -> Callable[[], bytes]:
        return partial(self.store.load, spec.weights, "the encoder")


@dataclass(frozen=True)
class Parcel:
    """It is small: a worker fetches each part when it first needs it."""

    setup: Setup
    store: Any
    options: tuple[str, int, torch.dtype | None]

    @classmethod
    def send(
        cls, like: Loader, device: str, setup: Setup, tasks: tuple[TaskRecord, ...], files: Iterable[bytes]
    ) -> Parcel:
        """`files` are the tasks' parts and the encoder's weights. Workers take budget and precision from `like`."""
        store = _Sent(tasks, setup, {Part.of(content): ray.put(content) for content in files})
        return cls(setup, ray.put(store), (device, like.memory, like.precision))

    def open(self) -> Snapshots:
        """On a worker, which keeps what it has loaded from one shard to the next."""
        latest = _open(*self.options)
        latest.loader.store = _fetch(self.store)
        return latest


@lru_cache(maxsize=1)
def _open(device: str, memory: int, precision: torch.dtype | None) -> Snapshots:
    configure_pillow()
    return Snapshots(_Offline(Store("the bank"), choose_device(device), memory, precision))


@lru_cache(maxsize=1)
def _fetch(store: Any) -> Any:
    return ray.get(store)

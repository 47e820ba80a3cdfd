"""A bank at one moment, in memory: its encoder and gates, and as many experts as the budget holds."""

import logging
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from threading import Lock

import torch
from torch import Tensor

from expertgate.encoders import Encoder, download
from expertgate.errors import BankError
from expertgate.experts import Expert, expert_needs, expert_type
from expertgate.gates import Gate, Router, gate_type
from expertgate.gaussians import Statistics
from expertgate.state import State, unpack
from expertgate.store import Manifest, Part, Setup, Store, TaskRecord

logger = logging.getLogger(__name__)


class Loader:
    """Makes parts from a store's files, and keeps them while they are of use. Threads may share it."""

    def __init__(self, store: Store, device: torch.device, memory: int, precision: torch.dtype | None = None) -> None:
        self.store = store
        self.device = device
        self._memory = memory
        self._precision = precision
        self._lock = Lock()
        self._encoder: Encoder | None = None
        self._experts: OrderedDict[TaskRecord, tuple[Expert, int]] = OrderedDict()
        self._gates: dict[TaskRecord, Gate] = {}
        self._staged: dict[Part, bytes] = {}
        self._latest: Snapshot | None = None

    def snapshot(self) -> "Snapshot":
        """The bank as it is on disk now. Raises `BankError` if it has no tasks."""
        manifest = self.store.read_existing()
        with self._lock:
            if self._latest is None or self._latest.manifest != manifest:
                self._latest = None
                current = set(manifest.tasks)
                self._gates = {task: gate for task, gate in self._gates.items() if task in current}
                self._experts = OrderedDict(pair for pair in self._experts.items() if pair[0] in current)
                self._latest = Snapshot(self, manifest)
            return self._latest

    def stage(self, files: Iterable[bytes]) -> None:
        """Hold the files of a new setup, so that they can be used before they are stored."""
        self._staged.update((Part.of(content), content) for content in files)

    def staged(self, setup: Setup) -> list[bytes]:
        return [self._staged[part] for part in setup.parts if part in self._staged]

    def unstage(self, setup: Setup) -> None:
        for part in setup.parts:
            self._staged.pop(part, None)

    def encoder(self, setup: Setup) -> Encoder:
        spec, encoder = setup.encoder, self._encoder
        if encoder is None or encoder.spec != spec:
            weights = partial(download, spec) if spec.revision else partial(self._load, spec.weights, "the encoder")
            encoder = self._encoder = Encoder(spec, weights, self.device, self._precision)
        return encoder

    def state(self, task: TaskRecord, part: Part | None) -> State:
        return unpack(self._load(part, f"the task {task.name!r}")) if part else {}

    def _load(self, part: Part, owner: str) -> bytes:
        return self._staged.get(part) or self.store.load(part, owner)

    def statistics(self, task: TaskRecord) -> Statistics:
        return Statistics.from_state(self.state(task, task.statistics))

    def gate(self, setup: Setup, task: TaskRecord) -> Gate:
        if (gate := self._gates.get(task)) is None:
            gate = gate_type(setup.gate)(self.state(task, task.gate), self.statistics(task), self.encoder(setup))
            self._gates[task] = gate
        return gate

    def holds(self, task: TaskRecord) -> bool:
        return task in self._experts

    def fits(self, bank: Manifest) -> bool:
        sizes = [_footprint(bank, task) for task in bank.tasks]
        return sum(sizes) + max(sizes) <= self._memory

    def reads(self, bank: Manifest, parents: Sequence[str]) -> dict[str, Tensor]:
        """The parents' columns in the order in which they run, and who reads from whom by position.

        Their own parents do not run, unless they are among them. That bounds the cost of a task.
        """
        needs = [task for task in bank.needs(parents) if task.name in parents]
        positions = {task.name: position for position, task in enumerate(needs)}
        state = {"parents": torch.tensor([positions[name] for name in parents])}
        for position, task in enumerate(needs):
            theirs = torch.tensor([positions.get(name, -1) for name in task.parents])
            own = {**self.state(task, task.expert), "parents": theirs}
            state |= {f"reads.{position}.{name}": tensor for name, tensor in own.items()}
        return state

    def expert(self, bank: Manifest, task: TaskRecord) -> Expert:
        """The task's expert. Room is made before it loads, by dropping those that have waited longest."""
        assert task.expert_type and bank.setup
        with self._lock:
            if task not in self._experts:
                try:
                    make = expert_type(task.expert_type)
                except BankError as error:
                    raise BankError(f"cannot load the expert of {task.name!r}: {error}") from error
                size = _footprint(bank, task)
                # While an expert loads, its file and its stored tensors take as much again.
                while self._experts and 2 * size + sum(held for _, held in self._experts.values()) > self._memory:
                    self._experts.popitem(last=False)
                logger.debug("loading the expert of %r", task.name)
                state = {**self.state(task, task.expert), **(self.reads(bank, task.parents) if make.lateral else {})}
                self._experts[task] = make(state, self.statistics(task), self.encoder(bank.setup)), size
            self._experts.move_to_end(task)
            return self._experts[task][0]


def _footprint(bank: Manifest, task: TaskRecord) -> int:
    if task.expert_type == "imagenet" and bank.setup:
        return bank.setup.encoder.weights.size
    # Weights are stored in half precision and run in single. Statistics become a few discriminants.
    weights = sum(one.expert.size for one in (task, *map(bank.task, task.parents)) if one.expert)
    return 2 * weights + 3 * task.statistics.size


class Snapshot:
    """One manifest's parts, each loaded when it is first asked for."""

    def __init__(self, loader: Loader, manifest: Manifest) -> None:
        if manifest.setup is None:
            raise BankError(f"{loader.store.name} has no tasks. Teach it one with `learn`.")
        self.loader = loader
        self.manifest = manifest
        self.setup = manifest.setup
        self.tasks = manifest.tasks

    @property
    def encoder(self) -> Encoder:
        return self.loader.encoder(self.setup)

    @cached_property
    def needs_trunk(self) -> bool:
        return any("trunk" in expert_needs(name) for name in {task.expert_type for task in self.tasks} if name)

    @cached_property
    def gates(self) -> list[Gate]:
        return [self.loader.gate(self.setup, task) for task in self.tasks]

    @cached_property
    def router(self) -> Router:
        return gate_type(self.setup.gate).router(self.gates)

    def expert(self, task: TaskRecord) -> Expert:
        return self.loader.expert(self.manifest, task)

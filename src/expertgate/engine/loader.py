"""Parts made from a store's files, and kept while there is room."""

import logging
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import torch
from torch import Tensor

from expertgate.encoders.encoder import Encoder
from expertgate.encoders.weights import download
from expertgate.engine.migration import migrated_expert
from expertgate.engine.vetting import PASSED_ON, blaming, check_column, check_values
from expertgate.errors import BankError, EncoderError, short_cause
from expertgate.experts import Expert
from expertgate.gates import Gate, gate_type
from expertgate.gaussians.statistics import Statistics
from expertgate.kinds import load_kind
from expertgate.runtime.locks import ProcessLock
from expertgate.runtime.memory import give_back
from expertgate.runtime.state import State, unpack
from expertgate.store.folder import Store
from expertgate.store.layout import misfit
from expertgate.store.manifest import MAX_STAGES, EncoderSpec, Manifest, Part, Setup, TaskRecord

logger = logging.getLogger(__name__)


class Loader:
    """Makes parts from a store's files, and keeps them while they are of use. Threads may share it."""

    def __init__(self, store: Store, device: torch.device, memory: int, precision: torch.dtype | None = None) -> None:
        self.store = store
        self.device = device
        self.memory = memory
        self.precision = precision
        self._lock, self._encoder_lock = ProcessLock(), ProcessLock()
        self._encoders = OrderedDict[EncoderSpec, Encoder]()
        self._experts: OrderedDict[TaskRecord, tuple[Expert, int]] = OrderedDict()
        self._gates: dict[TaskRecord, Gate] = {}
        self._held: dict[Part, bytes] = {}

    def keep_only(self, tasks: Iterable[TaskRecord]) -> None:
        with self._lock:
            current = {stage for task in tasks for stage in task.stages}
            self._gates = {task: gate for task, gate in self._gates.copy().items() if task in current}
            self._experts = OrderedDict(pair for pair in self._experts.items() if pair[0] in current)

    def hold(self, files: Iterable[bytes]) -> None:
        """Hold the files of a new setup, so that they can be used before they are stored."""
        self._held.update((Part.of(content), content) for content in files)

    def held(self, setup: Setup) -> list[bytes]:
        return [content for part in setup.parts if (content := self._held.get(part))]

    def release(self, setup: Setup) -> None:
        for part in setup.parts:
            self._held.pop(part, None)

    def weights(self, spec: EncoderSpec) -> Callable[[], bytes]:
        """What fetches the encoder's weights: from the hub, or from the bank."""
        return partial(download, spec) if spec.revision else partial(self._load, spec.weights, "the encoder")

    def encoder(self, setup: Setup) -> Encoder:
        with self._encoder_lock:
            if setup.encoder not in self._encoders:
                self._encoders[setup.encoder] = self._make_encoder(setup.encoder)
            self._encoders.move_to_end(setup.encoder)
            if len(self._encoders) > MAX_STAGES:
                self._encoders.popitem(last=False)
            return self._encoders[setup.encoder]

    def _make_encoder(self, spec: EncoderSpec) -> Encoder:
        try:
            return Encoder(spec, self.weights(spec), self.device, self.precision)
        except PASSED_ON:
            raise
        except Exception as error:  # timm's networks refuse a size or a pooling with any type of error.
            cause = f"cannot make the encoder {spec.describe()} ({short_cause(error)})."
            raise EncoderError(cause, "Try another, or check its weights.") from error

    def state(self, task: TaskRecord, part: Part | None, setup: Setup | None = None) -> State:
        """The tensors in one of the task's parts. With `setup`, they must also suit its gate and its encoder."""
        if part is None:
            return {}
        content = self._load(part, f"the task {task.name!r}")
        suited = (setup.gate, self.encoder(setup).blank.features.shape[1]) if setup else (None, None)
        with blaming(self.store, task, part):
            if cause := misfit(content, part, task, *suited):
                raise ValueError(cause)
            state = unpack(content)
            check_values(state, task, own=part == task.expert)
        return migrated_expert(state, task) if part == task.expert else state

    def statistics(self, task: TaskRecord, setup: Setup | None = None) -> Statistics:
        return Statistics.from_state(self.state(task, task.statistics, setup))

    def gate(self, setup: Setup, task: TaskRecord) -> Gate:
        if (gate := self._gates.get(task)) is None:
            state, statistics = self.state(task, task.gate, setup), self.statistics(task, setup)
            with blaming(self.store, task, task.gate):
                gate = self._gates[task] = gate_type(setup.gate)(state, statistics, self.encoder(setup))
        return gate

    def has_loaded(self, task: TaskRecord) -> bool:
        return task in self._experts

    def fits(self, bank: Manifest) -> bool:
        sizes = [_footprint(stage, task) for stage in bank.stages for task in stage.tasks]
        return sum(sizes) + max(sizes) <= self.memory

    def reads(self, bank: Manifest, parents: Sequence[str]) -> dict[str, Tensor]:
        """The parents' columns, for a new one to read from."""
        for name in parents:
            self.expert(bank, bank.task(name))  # Only loading a column shows that its tensors make one.
        return self._reads(bank, parents)

    def expert(self, bank: Manifest, task: TaskRecord) -> Expert:
        """The task's expert. Room is made before it loads, by dropping those that have waited longest."""
        assert task.expert_type and bank.setup
        with self._lock:
            if task not in self._experts:
                try:
                    make = load_kind(bank.setup.kind).expert_type(task.expert_type)
                except BankError as error:
                    raise BankError(t"cannot load the expert of {task.name!r}: {error.cause}", error.remedy) from error
                size = _footprint(bank, task)
                # While an expert loads, its file and its stored tensors take as much again.
                while self._experts and 2 * size + sum(held for _, held in self._experts.values()) > self.memory:
                    self._experts.popitem(last=False)
                    give_back()
                logger.debug("loading the expert of %r", task.name)
                self._experts[task] = self._make(make, bank, bank.setup, task), size
                give_back()
            self._experts.move_to_end(task)
            return self._experts[task][0]

    def _make(self, make: type[Expert], bank: Manifest, setup: Setup, task: TaskRecord) -> Expert:
        state = self._column(task) if make.lateral else self.state(task, task.expert)
        reads = self._reads(bank, task.parents) if make.lateral else {}
        statistics = self.statistics(task, setup)
        with blaming(self.store, task, task.expert or task.statistics), torch.no_grad():
            expert = make({**state, **reads}, statistics, self.encoder(setup))
            load_kind(setup.kind).vet(expert, task, self.encoder(setup))
        return expert

    def _column(self, task: TaskRecord) -> State:
        state = self.state(task, task.expert)
        with blaming(self.store, task, task.expert or task.statistics):
            check_column(state, task)
        return state

    def _reads(self, bank: Manifest, parents: Sequence[str]) -> dict[str, Tensor]:
        """The parents' columns in the order in which they run, and who reads from whom by position.

        Their own parents do not run, unless they are among them. That bounds the cost of a task.
        """
        needs = [task for task in bank.needs(parents) if task.name in parents]
        positions = {task.name: position for position, task in enumerate(needs)}
        state = {"parents": torch.tensor([positions[name] for name in parents])}
        for position, task in enumerate(needs):
            theirs = torch.tensor([positions.get(name, -1) for name in task.parents])
            own = {**self._column(task), "parents": theirs}
            state |= {f"reads.{position}.{name}": tensor for name, tensor in own.items()}
        return state

    def _load(self, part: Part, owner: str) -> bytes:
        return self._held.get(part) or self.store.load(part, owner)


def _footprint(bank: Manifest, task: TaskRecord) -> int:
    if task.expert_type and not task.expert and bank.setup:
        # An expert with no file of its own is the encoder's whole network.
        return bank.setup.encoder.weights.size
    # Weights are stored in half precision and run in single. Statistics become a few discriminants.
    weights = sum(one.expert.size for one in (task, *map(bank.task, task.parents)) if one.expert)
    return 2 * weights + 5 * task.statistics.size

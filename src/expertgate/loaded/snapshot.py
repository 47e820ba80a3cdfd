"""One version of a bank, as answering sees it."""

from functools import cached_property
from typing import TYPE_CHECKING

from expertgate.encoders import Encoder
from expertgate.errors import BankError
from expertgate.experts import Expert, expert_needs
from expertgate.gates import Gate, Router, gate_type
from expertgate.store import Manifest, StaleError, TaskRecord

if TYPE_CHECKING:
    from expertgate.loaded.loader import Loader


class Snapshot:
    """One manifest's parts, each loaded when it is first asked for."""

    def __init__(self, loader: Loader, manifest: Manifest) -> None:
        if manifest.setup is None:
            raise BankError(f"{loader.store.name} has no tasks. Teach it one with `learn`.")
        self.loader = loader
        self.manifest = manifest
        self.setup = manifest.setup
        self.tasks = manifest.tasks
        self._held: dict[TaskRecord, Expert] = {}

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
        return self._held.get(task) or self.loader.expert(self.manifest, task)

    def preloaded(self) -> Snapshot:
        """With its gates in memory and, if they all fit, its experts: no writer can then take them away."""
        self.router  # noqa: B018
        for task in self.tasks if self.setup.kind == "play" and self.loader.fits(self.manifest) else ():
            try:
                self._held[task] = self.expert(task)
            except StaleError:
                raise
            except BankError:
                continue  # A damaged expert is an error only once it is chosen.
        return self

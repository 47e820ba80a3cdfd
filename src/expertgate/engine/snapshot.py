"""One version of a bank, as answering sees it."""

from functools import cached_property

from torch import Tensor

from expertgate.encoders.encoder import Encoded, Encoder
from expertgate.engine.corrections import Corrections
from expertgate.engine.doubt import mendable
from expertgate.engine.loader import Loader
from expertgate.engine.routing import Routes
from expertgate.engine.vetting import check_kind
from expertgate.errors import BankError, ConflictError
from expertgate.experts import Expert
from expertgate.gates import Gate, Router, gate_type
from expertgate.runtime.locks import ProcessLock
from expertgate.store.damage import StaleError
from expertgate.store.manifest import Manifest, TaskRecord


class Snapshot:
    """One manifest's parts, each loaded when it is first asked for."""

    def __init__(self, loader: Loader, manifest: Manifest, first: bool = True) -> None:
        """`first` is false for the view of a middle stage."""
        if manifest.setup is None:
            raise ConflictError(f"{loader.store.name} has no tasks.", "Teach it one with `learn`.")
        self.loader = loader
        self.manifest = manifest
        self.setup = manifest.setup
        self.tasks = manifest.tasks
        self.kind = check_kind(manifest, self.setup, loader.store.name)
        self.names = [task.name for task in self.tasks]
        self._held: dict[TaskRecord, Expert] = {}
        self._glances = [Snapshot(loader, one, at == 0) for at, one in enumerate(manifest.stages[:-1])]
        self._corrects = first and not self._glances

    @property
    def stages(self) -> list[Snapshot]:
        """The bank as each stage of its encoder sees it. The last is this one."""
        return [*self._glances, self]

    @cached_property
    def mendable(self) -> list[Tensor]:
        return [mendable(self.tasks, stage) for stage in range(len(self._glances))]

    def number(self, task: str) -> int:
        return self.names.index(self.manifest.task(task).name)

    @property
    def encoder(self) -> Encoder:
        return self.loader.encoder(self.setup)

    def encode(self, pixels: Tensor) -> Encoded:
        return self.encoder.encode(pixels, trunk="trunk" in self.kind.needs(task.expert_type for task in self.tasks))

    @cached_property
    def gates(self) -> list[Gate]:
        return [self.loader.gate(self.setup, task) for task in self.tasks]

    @cached_property
    def router(self) -> Router:
        return gate_type(self.setup.gate).router(self.gates)

    @cached_property
    def corrections(self) -> Corrections | None:
        some = self._corrects and any(task.corrections for task in self.tasks)
        return Corrections(self.loader, self.tasks, self.kind.copy_reach) if some else None

    def corrected(self, routes: Routes, encoded: Encoded, reroute: bool = True) -> Routes:
        return self.corrections.overrule(routes, encoded.features, reroute) if self.corrections else routes

    def expert(self, task: TaskRecord) -> Expert:
        return self._held.get(task) or self.loader.expert(self.manifest, task)

    def preloaded(self) -> Snapshot:
        """With its gates in memory and, if they all fit, its experts: no writer can then take them away."""
        self.router  # noqa: B018
        for task in self.tasks if self.loader.fits(self.manifest) else ():
            try:
                self._held[task] = self.expert(task)
            except StaleError:
                raise
            except BankError:
                continue  # A damaged expert is an error only once it is chosen.
        return self


class Snapshots:
    """Called, it gives the bank as it is on disk now, or raises `BankError` if it has no tasks."""

    def __init__(self, loader: Loader) -> None:
        self.loader, self._lock = loader, ProcessLock()
        self._latest: Snapshot | None = None

    def __call__(self) -> Snapshot:
        manifest = self.loader.store.read_existing()
        with self._lock:
            if self._latest is None or (self._latest.manifest is not manifest and self._latest.manifest != manifest):
                self._latest = None
                self.loader.keep_only(manifest.tasks)
                self._latest = Snapshot(self.loader, manifest)
            return self._latest

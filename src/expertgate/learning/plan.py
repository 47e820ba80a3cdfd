"""What one `learn` will do, settled before any picture is encoded, so that a refusal costs no time."""

from collections.abc import Iterable
from dataclasses import dataclass

from expertgate.experts import expert_needs, expert_type
from expertgate.games import Game
from expertgate.gates import Gate
from expertgate.generalists import shipped
from expertgate.inputs import Clips, Examples
from expertgate.kinds import read_data
from expertgate.learning.borrowing import columns_to_read
from expertgate.learning.candidates import generalist_task, with_generalist
from expertgate.learning.choices import check_setup, choose_kind, new_setup
from expertgate.loaded import Loader
from expertgate.progress import Progress
from expertgate.request import Request
from expertgate.store import Manifest, Setup, TaskRecord
from expertgate.store.manifest import task_name


@dataclass(frozen=True)
class Plan:
    name: str
    before: Manifest
    setup: Setup
    examples: Examples | Clips | Game
    earlier: TaskRecord | None
    """The task that is being added to."""
    expert: str | None
    columns: list[TaskRecord]
    """Those that may become its parents."""
    joining: list[TaskRecord]
    """The generalist, if it becomes a task too."""
    older: dict[str, TaskRecord]
    candidates: dict[str, TaskRecord]
    gates: dict[str, Gate]
    """`older` are the other tasks. `candidates` adds the generalist, and `gates` has the gate of each candidate."""

    @property
    def needs(self) -> frozenset[str]:
        """What to keep of each picture: what the expert reads, and what any expert that may teach it reads."""
        if self.expert is None:
            return frozenset()
        teachers = {task.expert_type for task in self.older.values()} if expert_type(self.expert).transfers else set()
        return frozenset(need for name in (self.expert, *teachers) if name for need in expert_needs(name))


def make_plan(
    loader: Loader, request: Request, data: object, labels: Iterable[object] | None, progress: Progress
) -> Plan:
    name, before = task_name(request.task), loader.store.read()
    request.check_against(before.find(name), loader.store.name)
    before.check_unread(name)
    loader.store.check_writable()
    earlier = before.find(name) if request.add else None
    if before.setup and before.setup.generalist:
        # It cannot be forgotten, so this is how a damaged one is mended: staged files are stored with the task.
        loader.stage(shipped(before.setup.encoder, before.setup.gate) or ())
    if before.setup and earlier:
        loader.gate(before.setup, earlier)  # Loading it shows that its tensors can be added to.
    kind = choose_kind(before.setup, request.kind, data)
    examples: Examples | Clips | Game
    if isinstance(data, Examples):
        examples = data
    else:
        examples = Game.of(data) if kind == "play" else read_data(kind, data, labels, "train")
    setup = check_setup(before.setup, request) if before.setup else new_setup(loader, kind, request, progress)
    expert = request.wanted_expert(setup, loader.encoder(setup).has_trunk, earlier)
    parents = request.wanted_parents(setup)
    columns = columns_to_read(before, expert, name, parents) if expert and expert_type(expert).lateral else []
    request.check_parallel(setup, expert, len(columns))
    joining = generalist_task(loader, setup, before) if request.generalist else []
    older = {task.name: task for task in (*joining, *before.tasks) if task.name != name}
    candidates = with_generalist(setup, older)
    gates = {name: loader.gate(setup, task) for name, task in candidates.items()}
    return Plan(name, before, setup, examples, earlier, expert, columns, joining, older, candidates, gates)

"""The training phase: fit a gate and an expert on one task's data, and add them to the bank."""

from collections.abc import Iterable
from dataclasses import dataclass

from expertgate.choices import choose_kind, choose_setup
from expertgate.errors import BankError
from expertgate.experts import expert_type
from expertgate.gates import gate_type
from expertgate.inputs import read_examples
from expertgate.lesson import read_lesson
from expertgate.loaded import Loader
from expertgate.overlap import compete
from expertgate.progress import Progress
from expertgate.results import Learned, Overlap
from expertgate.state import pack
from expertgate.store import Manifest, Part, TaskRecord
from expertgate.store.manifest import task_name


@dataclass(frozen=True)
class Request:
    """The options of `Bank.learn`."""

    task: str
    kind: str | None
    gate: str | None
    encoder: str | None
    expert: str | None
    add: bool
    replace: bool
    seed: int


def learn(
    loader: Loader, request: Request, data: object, labels: Iterable[object] | None, progress: Progress
) -> Learned:
    name, before = task_name(request.task), loader.store.read()
    old = before.find(name)
    _check_request(request, old, loader.store.name)
    earlier = old if request.add else None
    others = before.without(name)
    kind = choose_kind(before.setup, request.kind)
    expert_name = _choose_expert(request, kind, earlier)
    examples = read_examples(data, labels, labelled=kind == "classify", split="train")
    setup, weights = choose_setup(before.setup, kind, request.gate, request.encoder)
    encoder = loader.encoder(setup, weights)
    older = {task.name: loader.gate(setup, task) for task in others.tasks}

    lesson = read_lesson(
        examples,
        encoder,
        progress,
        keep=expert_type(expert_name).needs if expert_name else (),
        known=earlier.classes if earlier else (),
        prior=loader.statistics(earlier) if earlier else None,
    )
    progress("fitting", 0, None)
    gate = gate_type(setup.gate).fit(lesson, loader.state(earlier, earlier.gate) if earlier else None)
    fit = None
    if expert_name:
        previous = loader.state(earlier, earlier.expert) if earlier and earlier.expert else None
        fit = expert_type(expert_name).fit(lesson, previous)
    routing, found = None, tuple[Overlap, ...]()
    for fold in lesson.folds[:1]:
        routing, found = compete(
            gate_type(setup.gate)(gate, fold.statistics, encoder), lesson.features[fold.held_back], older
        )

    files = [pack(lesson.statistics.state()), pack(gate), *([pack(fit.state)] if fit else [])]
    record = TaskRecord(
        name,
        lesson.classes,
        examples=int(lesson.statistics.counts.sum()),
        statistics=Part.of(files[0]),
        gate=Part.of(files[1]),
        expert=Part.of(files[2]) if fit else None,
        expert_type=expert_name,
        accuracy=fit.accuracy if fit else None,
    )

    def change(latest: Manifest) -> Manifest:
        if latest.find(name) != old or latest.setup not in (None, setup):
            raise BankError(f"another writer changed {loader.store.name} while {name!r} was being learned. Try again.")
        return latest.with_task(setup, record)

    loader.store.commit(change, [*files, *([weights] if weights and setup.encoder.revision is None else [])])
    return Learned(record.info(kind), examples.origin, routing, found, tuple(lesson.skipped))


def _check_request(request: Request, old: TaskRecord | None, bank: str) -> None:
    if request.add and request.replace:
        raise BankError("--add keeps what the task knows and --replace drops it. Give only one of them.")
    if old and not (request.add or request.replace):
        raise BankError(
            f"task {old.name!r} is already in {bank}. "
            "Use --add to teach it more examples, or --replace to start it again."
        )
    if request.add and not old:
        raise BankError(f"{bank} has no task {request.task!r} to add to. Check the name, or leave out --add.")


def _choose_expert(request: Request, kind: str, earlier: TaskRecord | None) -> str | None:
    if kind == "route":
        if request.expert:
            raise BankError("a route bank has gates and no experts. Leave out the expert, or use --kind classify.")
        return None
    name = request.expert or (earlier and earlier.expert_type) or "linear"
    if earlier and not (name == earlier.expert_type and expert_type(name).grows):
        raise BankError(
            f"the {earlier.expert_type} expert of {earlier.name!r} cannot become a larger {name} expert "
            "without its old examples. Use --replace with all the data, or learn the new examples as another task."
        )
    expert_type(name)
    return name

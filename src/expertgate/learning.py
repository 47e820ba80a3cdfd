"""The training phase of the paper's Algorithm 1: fit a gate, find the most related task, fit an expert."""

from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from expertgate.choices import check_setup, choose_kind, new_setup
from expertgate.errors import BankError
from expertgate.experts import expert_needs, expert_type
from expertgate.experts.generalist import imagenet_classes
from expertgate.gates import Gate, gate_type
from expertgate.inputs import Examples, has_labels, read_examples
from expertgate.lesson import LEAST_TO_JUDGE, Lesson, read_lesson
from expertgate.loaded import Loader
from expertgate.merging import can_merge
from expertgate.overlap import compete
from expertgate.progress import Progress
from expertgate.relatedness import nearly_one, relatedness, source_weights
from expertgate.request import Request
from expertgate.results import Learned, Overlap
from expertgate.sources import Source
from expertgate.state import State, pack
from expertgate.store import Manifest, Part, Setup, TaskRecord
from expertgate.store.manifest import task_name


def learn(
    loader: Loader, request: Request, data: object, labels: Iterable[object] | None, progress: Progress
) -> Learned:
    name, before = task_name(request.task), loader.store.read()
    request.check_against(before.find(name), loader.store.name)
    earlier = before.find(name) if request.add else None
    kind = choose_kind(before.setup, request.kind)
    examples = read_examples(data, labels, labelled=kind == "classify", split="train")
    setup = check_setup(before.setup, request) if before.setup else new_setup(loader, kind, request, progress)
    expert = request.wanted_expert(kind, setup.expert, loader.encoder(setup).has_trunk, earlier)
    joining = _generalist_task(loader, setup, before) if request.generalist else []
    older = {task.name: task for task in (*joining, *before.tasks) if task.name != name}
    candidates = _with_generalist(setup, older)
    gates = {name: loader.gate(setup, task) for name, task in candidates.items()}

    lesson = _read(loader, setup, examples, progress, _needs(expert, older.values()), earlier)
    lesson.seed, lesson.steps = request.seed, request.steps
    gate = gate_type(setup.gate).fit(lesson, loader.state(earlier, earlier.gate) if earlier else None)
    related, routing, overlaps = dict[str, float](), None, tuple[Overlap, ...]()
    if not earlier or len(lesson.validation[0]) >= LEAST_TO_JUDGE:
        unseen, held_back = _unseen(setup, gate, lesson), lesson.features[lesson.validation[0]]
        related = relatedness(unseen, held_back, gates)
        routing, overlaps = compete(unseen, held_back, {name: gates[name] for name in older})

    files = [pack(lesson.statistics.state()), pack(gate)]
    record = TaskRecord.of(name, lesson.classes, int(lesson.statistics.counts.sum()), files)
    if earlier:
        record = replace(record, identities=earlier.identities)
    if expert:
        if expert_type(expert).transfers:
            lesson.sources = _sources(loader, setup, candidates, related, request.sources)
        previous = loader.state(earlier, earlier.expert) if earlier else None
        fit = expert_type(expert).fit(lesson, previous)
        files.append(pack(fit.state))
        record = replace(record, expert=Part.of(files[-1]), expert_type=fit.instead or expert, accuracy=fit.accuracy)
        if lesson.sources and not fit.instead:
            record = replace(record, source=lesson.sources[0].name, transfer=lesson.sources[0].transfer)
            lenders = [candidates[source.name] for source in lesson.sources]
            borrowed = {identity for task in lenders for identity in task.identities + task.borrowed}
            record = replace(record, borrowed=tuple(sorted(borrowed)))

    _store(loader, before, setup, [*joining, record], files)
    return Learned(
        task=record.info(kind),
        origin=examples.origin,
        routing=routing,
        overlaps=overlaps,
        relatedness=related,
        merge_with=next((other for other in nearly_one(related, overlaps) if can_merge(older[other], record)), None),
        tuning_lost=record.expert_type != expert,
        skipped=tuple(lesson.skipped),
    )


def related(
    loader: Loader, data: object, labels: Iterable[object] | None, generalist: bool, progress: Progress
) -> dict[str, float]:
    bank = loader.snapshot()
    tasks = {task.name: task for task in bank.tasks}
    if generalist:
        _check_generalist(bank.setup)
        tasks = _with_generalist(bank.setup, tasks)
    examples = read_examples(data, labels, labelled=bank.setup.kind == "classify" and has_labels(data), split="train")
    gates = {name: loader.gate(bank.setup, task) for name, task in tasks.items()}
    lesson = _read(loader, bank.setup, examples, progress)
    gate = _unseen(bank.setup, gate_type(bank.setup.gate).fit(lesson, None), lesson)
    return relatedness(gate, lesson.features[lesson.validation[0]], gates)


def _read(
    loader: Loader,
    setup: Setup,
    examples: Examples,
    progress: Progress,
    keep: frozenset[str] = frozenset(),
    earlier: TaskRecord | None = None,
) -> Lesson:
    known, prior = (earlier.classes, loader.statistics(earlier)) if earlier else ((), None)
    lesson = read_lesson(examples, loader.encoder(setup), progress, keep=keep, known=known, prior=prior)
    lesson.reference = loader.statistics(setup.generalist) if setup.generalist else None
    progress("fitting", 0, None)
    return lesson


def _needs(expert: str | None, older: Iterable[TaskRecord]) -> frozenset[str]:
    """What to keep of each picture: what the expert reads, and what any expert that may teach it reads."""
    if expert is None:
        return frozenset()
    teachers = {task.expert_type for task in older if task.expert_type} if expert_type(expert).transfers else set()
    return frozenset(need for name in (expert, *teachers) for need in expert_needs(name))


def _unseen(setup: Setup, state: State, lesson: Lesson) -> Gate:
    """The new gate as it is without the validation examples."""
    return gate_type(setup.gate)(state, lesson.folds[0].statistics, lesson.encoder)


def _with_generalist(setup: Setup, tasks: dict[str, TaskRecord]) -> dict[str, TaskRecord]:
    return {setup.generalist.name: setup.generalist, **tasks} if setup.generalist else tasks


def _sources(
    loader: Loader, setup: Setup, candidates: Mapping[str, TaskRecord], related: Mapping[str, float], count: int
) -> list[Source]:
    sources = []
    for name, weight in source_weights(related, count).items():
        task = candidates[name]
        if task.expert:
            predict = loader.expert(setup, task).predict
            sources.append(Source(name, related[name], weight, loader.state(task, task.expert), predict))
        else:
            sources.append(Source(name, related[name], weight, {}, None))
    return sources


def _check_generalist(setup: Setup) -> TaskRecord:
    if setup.generalist is None:
        raise BankError(
            f"this bank has no generalist: none ships for {setup.encoder.describe()}. "
            "Start a bank with --reference and a folder of general photos."
        )
    return setup.generalist


def _generalist_task(loader: Loader, setup: Setup, before: Manifest) -> list[TaskRecord]:
    """The generalist as a task, unless the bank has it already."""
    generalist = _check_generalist(setup)
    if before.find(generalist.name):
        return []
    if setup.kind == "route":
        return [generalist]
    if loader.encoder(setup).imagenet_head() is None:
        raise BankError(f"{setup.encoder.model} has no ImageNet head. Leave out --generalist, or use --preset paper.")
    return [replace(generalist, classes=imagenet_classes(), expert_type="imagenet")]


def _store(loader: Loader, before: Manifest, setup: Setup, records: list[TaskRecord], files: list[bytes]) -> None:
    def change(latest: Manifest) -> Manifest:
        if latest.setup not in (None, setup) or any(latest.find(new.name) != before.find(new.name) for new in records):
            raise BankError(f"another writer changed {loader.store.name} while the task was being learned. Try again.")
        for record in records:
            latest = latest.with_task(setup, record)
        return latest

    loader.store.commit(change, [*files, *loader.staged(setup)])
    loader.unstage(setup)

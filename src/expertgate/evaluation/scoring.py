"""The one pass over each task's test data."""

from collections.abc import Iterator, Mapping
from copy import replace
from functools import partial
from itertools import chain

from expertgate.answering import in_batches
from expertgate.errors import DataError
from expertgate.evaluation.evidence import Evidence
from expertgate.evaluation.outcome import judge
from expertgate.evaluation.tally import Tally, summarise
from expertgate.inputs import WINDOW, Clips, Examples, Frames, Item
from expertgate.kinds import read_data
from expertgate.loaded import Loader, Snapshot
from expertgate.progress import Progress
from expertgate.results import Evaluation, Skipped


def evaluate(loader: Loader, data: Mapping[str, object], progress: Progress, details: bool = False) -> Evaluation:
    bank = loader.snapshot()
    if not isinstance(data, Mapping) or not data:
        raise DataError("there is nothing to evaluate. Give each task's name and its data: {'birds': 'photos/birds'}.")
    tests = {bank.manifest.task(name).name: _read_test(bank, name, found) for name, found in data.items()}
    tallies, skipped = [], list[Skipped]()
    evidence = Evidence(bank, len(tests)) if details else None
    for task, examples in tests.items():
        tally = Tally(task, bank.manifest.task(task).classes)
        items: Iterator[Item | Frames]
        if isinstance(examples, Clips):
            items, total = chain.from_iterable(clip.windows(WINDOW) for clip in examples.clips), None
        else:
            items, total = iter(examples), len(examples)
        done = partial(_report, progress, task, total)
        for outcomes, unreadable in in_batches(loader, items, done, partial(judge, task)):
            skipped += unreadable
            for outcome in outcomes:
                tally.add(outcome)
                if evidence:
                    evidence.add(task, outcome)
        if not tally.answers:
            raise DataError(f"{examples.origin} holds no readable picture. {skipped[-1].input}: {skipped[-1].reason}")
        tallies.append(tally)
        if evidence:
            evidence.end_task()
    evaluation = summarise(tallies, bank.setup.kind == "classify", skipped)
    return replace(evaluation, details=evidence.details(tallies, progress)) if evidence else evaluation


def _report(progress: Progress, task: str, total: int | None, done: int) -> None:
    progress(f"evaluating {task}", done, total)


def _read_test(bank: Snapshot, name: str, data: object) -> Examples | Clips:
    classes = bank.manifest.task(name).classes
    examples = read_data(bank.setup.kind, data, None, "test")
    if isinstance(examples, Examples) and classes and set(classes).isdisjoint(examples.classes):
        raise DataError(
            f"no class in {examples.origin} (such as {examples.classes[0]!r}) is a class of the task {name!r} "
            f"(such as {classes[0]!r}). Check that the data belongs to that task."
        )
    return examples

"""How well a bank answers inputs whose task and answer are known."""

from collections.abc import Mapping
from copy import replace
from functools import Placeholder, partial
from itertools import chain, repeat, zip_longest

from expertgate.engine.answering import in_batches
from expertgate.engine.evaluation.evidence import Evidence
from expertgate.engine.evaluation.sample import Sample
from expertgate.engine.evaluation.strangers import compare
from expertgate.engine.evaluation.tally import Tally, summarise
from expertgate.engine.looking import look
from expertgate.engine.question import Question
from expertgate.engine.snapshot import Snapshot, Snapshots
from expertgate.errors import DataError
from expertgate.inputs import Examples
from expertgate.inputs.batches import Batch
from expertgate.inputs.hints import Hints, Label
from expertgate.kinds import Outcome
from expertgate.results.answers import Skipped
from expertgate.results.scores import Evaluation
from expertgate.runtime import Progress


def evaluate(
    latest: Snapshots,
    data: Mapping[str, object],
    progress: Progress,
    details: bool = False,
    strangers: object = None,
    label: Label | None = None,
) -> Evaluation:
    bank = latest()
    if not isinstance(data, Mapping) or not data:
        cause = "there is nothing to evaluate."
        raise DataError(cause, "Give each task's name and its data: {'birds': 'photos/birds'}.")
    tests = {bank.manifest.task(name).name: _read_test(bank, name, found, label) for name, found in data.items()}
    tallies, skipped = [], list[Skipped]()
    foreign = None if strangers is None else _read_strangers(latest, strangers, progress, skipped)
    evidence = Evidence(bank.stages[0], len(tests)) if details else None
    for task, examples in tests.items():
        tallies.append(tally := Tally(task, bank.kind.labels(bank.manifest.task(task)), bank.kind.scorer()))
        done = partial(progress, f"evaluating {task}", Placeholder, len(examples) or None)  # type: ignore[arg-type]
        for outcomes, unreadable in in_batches(latest, examples, done, partial(_judge, tally)):
            skipped += unreadable
            for outcome in outcomes:
                quality = tally.add(outcome)
                if evidence:
                    evidence.add(outcome, quality)
        if not tally.answers:
            raise DataError(f"{examples.origin} holds no readable picture.", f"{skipped[-1]}")
        if evidence:
            evidence.end_task()
    evaluation = summarise(tallies, skipped)
    if foreign:
        evaluation = replace(evaluation, strangers=compare(foreign, [tally.sample for tally in tallies]))
    return replace(evaluation, details=evidence.details(tallies, progress)) if evidence else evaluation


def _judge(tally: Tally, bank: Snapshot, batch: Batch) -> tuple[list[Outcome], list[Skipped]]:
    if not batch.items:
        return [], batch.skipped
    encoded, _, routes, _, answers, _ = look(bank, batch, Question(always=True, oracle=(task := tally.task)))
    true, novelty = bank.number(task), routes.verdict.novelty
    tally.sample.add(batch.items, encoded.features, novelty)
    seen = getattr(encoded, bank.stages[0].gates[0].reads)
    rows = zip(batch.items, answers, routes.chosen.tolist(), novelty.tolist(), seen, strict=True)
    wholes = chain(zip_longest(batch.wholes, batch.targets), repeat((None, None)))
    outcomes = [Outcome(task, item, own[to], own[true], novel, x, *next(wholes)) for item, own, to, novel, x in rows]
    return outcomes, batch.skipped


def _read_strangers(latest: Snapshots, inputs: object, progress: Progress, skipped: list[Skipped]) -> Sample:
    def note(bank: Snapshot, batch: Batch) -> list[Skipped]:
        if batch.items:
            # With stages, the experts' doubt decides which stage judges a picture.
            encoded, _, routes, *_ = look(bank, batch, Question(experts=bool(bank.setup.glances)))
            sample.add(batch.items, encoded.features, routes.verdict.novelty)
        return batch.skipped

    sample, items = Sample(), latest().kind.reader.questions(inputs)
    skipped += chain.from_iterable(in_batches(latest, items, lambda done: progress("strangers", done, None), note))
    if not sample.novelty:
        raise DataError(
            "there is no readable picture among the strangers.", f"{skipped[-1]}" if skipped else "Give some."
        )
    return sample


def _read_test(bank: Snapshot, name: str, data: object, label: Label | None) -> Examples:
    classes = bank.manifest.task(name).classes
    examples = bank.kind.reader.guided(Hints(label, classes)).tests(data)
    if classes and set(classes).isdisjoint(examples.classes):
        theirs, ours = f"(such as {examples.classes[0]!r})", f"(such as {classes[0]!r})"
        cause = f"no class in {examples.origin} {theirs} is a class of the task {name!r} {ours}."
        raise DataError(cause, "Check that the data belongs to that task.")
    return examples

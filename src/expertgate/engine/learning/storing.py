"""A fitted task into the bank, and what the user is told of it."""

from collections.abc import Mapping, Sequence
from copy import replace

from torch import Tensor

from expertgate.engine.corrections import with_corrections
from expertgate.engine.learning.fitted import NewExpert, NewGate
from expertgate.engine.learning.plan import Plan
from expertgate.engine.merging import can_merge
from expertgate.engine.relatedness import nearly_one
from expertgate.errors import BankError
from expertgate.results.tasks import Learned
from expertgate.runtime.state import pack
from expertgate.store.forgetting import discard_unfinished
from expertgate.store.history import recorded
from expertgate.store.manifest import Manifest, Packed, TaskRecord, joined
from expertgate.training.suspects import suspects
from expertgate.training.tally import Tally


def store_task(
    plan: Plan, gate: NewGate, expert: NewExpert, related: Mapping[str, float], glances: Sequence[Packed]
) -> Learned:
    if expert.fit.lesson:  # The expert explored, and met inputs that the gate has not seen.
        gate = NewGate.fit(plan.kind, plan.setup.gate, expert.fit.lesson)
        related = gate.relatedness(plan.gates)
    routing, overlaps = gate.compete({name: plan.gates[name] for name in plan.older})
    lesson, record = gate.lesson, _commit(plan, *joined([*glances, packed(plan, gate, expert)]))
    twins = (other for other in nearly_one(related, overlaps) if can_merge(plan.setup, plan.older[other], record))
    return Learned(
        task=record.info(plan.setup.kind),
        origin=lesson.origin,
        routing=routing,
        overlaps=overlaps,
        relatedness=related,
        merge_with=next(twins, None),
        tuning_lost=record.expert_type != plan.expert,
        skipped=lesson.skipped,
        new_classes=lesson.classes[len(lesson.context.known) :],
        routing_interval=None if routing is None else gate.interval(routing),
        validation=lesson.validation.origin if lesson.validation else None,
        suspects=expert.fit.suspects or suspects(lesson),
    )


def packed(plan: Plan, gate: NewGate, expert: NewExpert) -> Packed:
    lesson, fit = gate.lesson, expert.fit
    files = [pack(state) for state in (lesson.statistics.state(), gate.state, *([fit.state] if plan.expert else []))]
    examples = lesson.examples + (plan.earlier.examples if plan.earlier else 0)
    record = TaskRecord.of(plan.name, lesson.classes, examples, files, fit.instead or plan.expert)
    record = replace(record, accuracy=fit.accuracy, gain=fit.gain, score=fit.score, parents=expert.parents)
    earlier = plan.earlier.groups if plan.earlier else 0
    record = replace(record, groups=None if earlier is None or lesson.groups is None else earlier + lesson.groups)
    record = with_accuracy(record, fit.tally, lesson.statistics.counts) if fit.tally else record
    if expert.sources and not fit.instead:
        first, lenders = expert.sources[0], [plan.candidates[source.name] for source in expert.sources]
        borrowed = sorted({identity for task in lenders for identity in task.identities + task.borrowed})
        record = replace(record, source=first.name, transfer=first.transfer, borrowed=tuple(borrowed))
    record, corrections = with_corrections(record, [plan.previous("corrections") or {}, plan.corrections or {}])
    return replace(record, identities=(plan.earlier or record).identities), files + corrections


def with_accuracy(record: TaskRecord, tally: Tally, counts: Tensor) -> TaskRecord:
    untried = tuple(name for name, count in zip(record.classes, tally.eligible.tolist(), strict=True) if not count)
    record = replace(record, untried=untried)
    if not tally.tried.any():
        return replace(
            record, accuracy=None, accuracy_interval=None, picture_accuracy=None, picture_accuracy_interval=None
        )
    balanced, by_picture = tally.balanced(), tally.weighted(counts.float())
    record = replace(record, accuracy=balanced.share, accuracy_interval=balanced.interval)
    record = replace(record, picture_accuracy=by_picture.share, picture_accuracy_interval=by_picture.interval)
    # A task that began in format 1 was validated without regard to groups, so no interval would hold.
    return (
        record if record.groups is not None else replace(record, accuracy_interval=None, picture_accuracy_interval=None)
    )


def _commit(plan: Plan, record: TaskRecord, files: list[bytes]) -> TaskRecord:
    """Other writers may have come since the plan was made. That is harmless unless they touched what it rests on."""
    loader, names = plan.loader, [*(task.name for task in plan.joining), plan.name, *record.parents]

    def change(latest: Manifest) -> Manifest:
        if latest.setup not in (None, plan.setup) or any(latest.find(name) != plan.before.find(name) for name in names):
            cause = f"another writer changed {loader.store.name} while the task was being learned."
            raise BankError(cause, "Try again.")
        after = latest.with_task(plan.setup, *plan.joining, record)
        if not latest.find(plan.name):
            return after
        change = "correct" if plan.corrections else "add" if plan.earlier else "replace"
        examples = record.examples - (plan.earlier.examples if plan.earlier else 0)
        return recorded(latest, after, [plan.name], plan.name, change, f"{examples:,} example{'s' * (examples != 1)}")

    plan.context.progress("storing", 0, None)  # The last moment at which whoever watches can stop it, by raising.
    loader.store.commit(change, [*files, *loader.held(plan.setup)])
    loader.release(plan.setup)
    discard_unfinished(loader.store.path, plan.name)
    return record

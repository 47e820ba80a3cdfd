"""Uploaded pictures with their right answers, which may name new classes and new tasks, taught as one."""

from collections import Counter
from collections.abc import Sequence
from copy import replace
from typing import Any, Literal

import msgspec

from expertgate.bank import Bank
from expertgate.errors import ConflictError, DataError, Option, OptionError, name_some
from expertgate.inputs.reviews import nearly
from expertgate.kinds import load_kind
from expertgate.results.answers import Skipped
from expertgate.results.changes import Corrected, Correction
from expertgate.server import limits
from expertgate.server.schemas import Taught
from expertgate.server.staging import Staged
from expertgate.server.teacher import LOADING, Run
from expertgate.store.manifest import task_name
from expertgate.store.renaming import class_spelling
from expertgate.training.encoding import LEAST_EXAMPLES

FIELD = "corrections"
_SHAPE = f'Send a part named {FIELD}, such as [{{"input": "1.jpg", "task": "birds", "label": "robin"}}].'


class _Row(msgspec.Struct):
    input: str
    task: str
    label: str | None = None


def check_reviewable(bank: Bank) -> None:
    if not bank.kind:
        raise ConflictError("the bank has no tasks.", "Teach it one first.")
    if not load_kind(bank.kind).portable:
        raise ConflictError(f"a {bank.kind} bank has no classes to correct or discover.", "Learn the task again.")


def read_corrections(bank: Bank, staged: Staged) -> list[Correction]:
    """As they were sent, but that a name in another letter case is the one that the bank, or an earlier row, has."""
    if not (file := staged.files.get(FIELD)) or file.stat().st_size > limits.CORRECTIONS:
        raise OptionError(f"the corrections are missing, or over {limits.CORRECTIONS // 10**6} MB.", _SHAPE)
    try:
        rows = msgspec.json.decode(file.read_bytes(), type=list[_Row])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise OptionError(f"the corrections cannot be read: {error}.", _SHAPE) from error
    if not rows:
        raise OptionError("there are no corrections.", _SHAPE)
    kind, found = load_kind(str(bank.kind)), dict[str, Correction]()
    labelled = kind.reader.labelled or kind.verdicts
    classes = {task.name: _Names(task.classes or kind.verdicts) for task in bank.tasks()}
    tasks = _Names([*classes])
    for row in rows:
        if labelled and row.label is None:
            raise OptionError(f"{row.input} has a task but no label.", _SHAPE)
        task = tasks.spelled(row.task if row.task in classes else task_name(row.task))
        label = classes.setdefault(task, _Names(kind.verdicts)).spelled(class_spelling(row.label)) if labelled else None
        if kind.verdicts and label not in kind.verdicts:
            raise OptionError(f"{row.input} cannot be labelled {label!r}.", f"Give {' or '.join(kind.verdicts)}.")
        if found.setdefault(row.input, one := Correction(row.input, task, label)) != one:
            raise OptionError(f"{row.input} is given two answers.", "Keep one of them.")
    return [*found.values()]


class _Names:
    def __init__(self, known: Sequence[str]) -> None:
        self._known, self._folded = set(known), {name.casefold(): name for name in known}

    def spelled(self, name: str) -> str:
        return name if name in self._known else self._folded.setdefault(name.casefold(), name)


def foresee(bank: Bank, rows: Sequence[Correction]) -> list[Taught]:
    """Raises `DataError` for a new task that is too small."""
    verdicts, counts = load_kind(str(bank.kind)).verdicts, Counter((row.task, row.label) for row in rows)
    classes, found = {task.name: task.classes or verdicts for task in bank.tasks()}, []
    learnable = Counter[str]()
    for (task, label), pictures in counts.items():
        learnable[task] += pictures if pictures > 1 and label not in verdicts[1:] else 0
    for (task, label), pictures in counts.items():
        new: Literal["task", "class"] | None = None
        like = None
        if task not in classes:
            new, like = "task", nearly(task, classes)
            if learnable[task] < LEAST_EXAMPLES:
                meant = f" Did you mean {like!r}?" if like else ""
                each = f" that are {verdicts[0]}" if verdicts else ", two or more in each class" if label else ""
                cause = f"{task!r} would be a new task, and has too few pictures."
                raise DataError(cause, f"Give it at least {LEAST_EXAMPLES}{each}.{meant}")
        elif label is not None and label not in classes[task]:
            new, like = "class", nearly(label, classes[task])
        found.append(Taught(task=task, label=label, pictures=pictures, new=new, nearly=like))
    return found


def check_complete(staged: Staged, rows: Sequence[Correction], plan: Sequence[Taught], new: bool) -> None:
    if missing := [row.input for row in rows if row.input not in staged.files or row.input == FIELD]:
        raise OptionError(f"no picture was sent for {name_some(missing)}.", "Name each file as its `input` is named.")
    if not new and (names := [" / ".join(filter(None, (one.task, one.label))) for one in plan if one.new]):
        cause = f"these are new: {name_some(names)}."
        raise ConflictError(cause, t"Mend their spelling, or learn them with {Option('new', True)}.")


def teach(rows: Sequence[Correction], plan: Sequence[Taught], run: Run, bank: Bank, staged: Staged) -> dict[str, Any]:
    """A new task, or a new class with enough pictures, is learned and validated. What is still wrong is corrected."""
    run.report(LOADING)
    rows = [replace(row, input=str(staged.files[row.input])) for row in rows]
    whole = {(one.task, one.label) for one in plan if one.new == "task" or (one.new and one.pictures >= LEAST_EXAMPLES)}
    tasks, known = dict.fromkeys(row.task for row in rows), {task.name for task in bank.tasks()}
    kind, taught, skipped = load_kind(str(bank.kind)), set[Correction](), dict[str, Skipped]()
    for task in tasks:
        own = [row for row in rows if row.task == task and (task, row.label) in whole]
        if own := [row for row in own if row.label not in kind.verdicts[1:]]:
            labels = [row.label for row in own] if kind.reader.labelled else None
            bank.learn(task, [row.input for row in own], labels, add=task in known)
            run.note(bank, task)
            taught.update(own)
    for task in tasks:
        corrected = bank.correct([(row.input, task, row.label) for row in rows if row.task == task], new=True)
        if corrected.corrections:
            run.note(bank, task)
        taught.update(corrected.corrections)
        skipped |= {one.input: one for one in corrected.skipped}
    done = tuple(row for row in rows if row in taught and row.input not in skipped)
    return {"corrected": Corrected(done, len(rows) - len(done) - len(skipped), tuple(skipped.values()))}

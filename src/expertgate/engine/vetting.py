"""What only loading can show about a part: whether its tensors are what its task claims."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from expertgate.errors import BankError, ExpertGateError, a, short_cause
from expertgate.gaussians.centres import MOST
from expertgate.kinds import Kind, load_kind
from expertgate.runtime.state import State
from expertgate.store.damage import damage, unusable
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, Part, Setup, TaskRecord

PASSED_ON = (ExpertGateError, MemoryError, torch.OutOfMemoryError, torch.AcceleratorError)
_HUGE = 1e15  # Its square still fits in float32.


@contextmanager
def blaming(store: Store, task: TaskRecord, part: Part) -> Iterator[None]:
    """A part with the right hash may still be nonsense, which torch refuses with any type of error."""
    try:
        yield
    except PASSED_ON:
        raise
    except Exception as error:
        latest = store.read()
        if part not in latest.parts:
            raise BankError(f"the task {task.name!r} cannot be loaded ({short_cause(error)}).", "Try again.") from error
        raise damage(latest, part, str(store.file(part)), unusable(short_cause(error))) from error


def check_values(state: State, task: TaskRecord, own: bool) -> None:
    """Raise `ValueError` for values that no learning gives. An expert's `own` tensors need only be finite."""
    ranges = {"counts": (0, _HUGE), "remainder": (0, _HUGE), "steps": (0, 500), "std": (1 / _HUGE, _HUGE)}
    ranges |= {"held_back.labels": (0, task.rows - 1), "held_back.boosts": (1, _HUGE)}
    ranges |= {"centres.labels": (0, task.rows - 1), "centres.weights": (1, _HUGE), "centres.steps": (0, 500)}
    ranges["labels"] = 0, (len(task.classes) or 2) - 1  # A task with no classes may still pass or fail a picture.
    for name, tensor in state.items():
        least, most = (-sys.float_info.max, sys.float_info.max) if own else ranges.get(name, (-_HUGE, _HUGE))
        if tensor.numel() and not least <= tensor.min().item() <= tensor.max().item() <= most:
            raise ValueError(f"its tensor {name!r} holds impossible values")
    if not own and not all(len(state[name]) for name in state.keys() & {"landmarks", "leeway", "held_back.labels"}):
        raise ValueError("it has no validation examples")
    if not own and "landmarks" in state and state["held_back.measures"][:, 2::3].min() <= 0:
        raise ValueError("it holds impossible distances")
    if not own and "centres.labels" in state and not _centres_fit(state):
        raise ValueError("its centres do not fit its classes")
    if not own and "counts" in state and not state["counts"].any():
        raise ValueError("it counts no examples")


def _centres_fit(state: State) -> bool:
    count, width = state["centres.levels"].shape
    return count > 0 and width <= state["means"].shape[1] and int(state["centres.labels"].bincount().max()) <= MOST


def check_kind(bank: Manifest, setup: Setup, name: str) -> Kind:
    """The bank's kind. The store knows no kinds, and so cannot tell whether the tasks are of this one."""
    kind, task = load_kind(setup.kind), bank.tasks[0]
    stored = bool(task.classes), bool(task.expert_type), setup.encoder.close_up
    if stored != (kind.reader.labelled, bool(kind.presets[None].expert), kind.reader.close_up):
        cause = f"{name} is damaged: its tasks are not those of {a(kind.name)} bank."
        raise BankError(cause, "Restore it from a backup.")
    return kind


def check_column(state: State, task: TaskRecord) -> None:
    """The last layer is built before its weights are looked at, and each output has weights in the file."""
    if not task.expert or not 0 < int(state["outputs"]) <= task.expert.size // 64:
        raise ValueError("it claims more outputs than it has weights for")

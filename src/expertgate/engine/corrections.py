"""Pictures that a person has corrected. One more example seldom turns a discriminant, so each is also remembered."""

import time
from collections.abc import Sequence
from copy import replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from expertgate.engine.loader import Loader
from expertgate.engine.routing import Routes
from expertgate.gates import Verdict
from expertgate.gaussians.fingerprints import LONG, fingerprint
from expertgate.runtime.state import State, pack
from expertgate.store.manifest import Part, TaskRecord

MOST = 1000  # For each task. The earliest make way.
_AGE = 0.05  # Of a copy's reach. It lets the later of two corrections of one picture win.


class Corrections:
    """Those of all the tasks. Each holds for its own picture, and for copies of it."""

    def __init__(self, loader: Loader, tasks: Sequence[TaskRecord], reach: float) -> None:
        states = {number: loader.state(task, task.corrections) for number, task in enumerate(tasks) if task.corrections}
        joined, counts = _joined([*states.values()]), torch.tensor([len(one["labels"]) for one in states.values()])
        reaches = [reach * float(loader.statistics(tasks[number]).variances().sum()) + 1e-4 for number in states]
        self._fingerprints, self._labels = joined["fingerprints"].float(), joined["labels"]
        self._tasks, self._reaches = (torch.tensor([*one]).repeat_interleave(counts) for one in (states, reaches))
        self._ages = _AGE * joined["times"].argsort(descending=True).argsort() / max(len(self._labels), 1)

    def find(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For each picture, the task and the label that it was corrected to. The task is -1 if there is none."""
        x, own = fingerprint(features, LONG), self._fingerprints
        distances = (x.square().sum(1, keepdim=True) - 2 * x @ own.T + own.square().sum(1)) / self._reaches
        least, nearest = (distances + self._ages).min(dim=1)
        return self._tasks[nearest].where(least < 1, -1), self._labels[nearest]

    def overrule(self, routes: Routes, features: Tensor, reroute: bool) -> Routes:
        """Without `reroute`, a correction holds only within the task that was chosen."""
        tasks, labels = self.find(features)
        found = tasks >= 0 if reroute else tasks == routes.chosen
        chosen, (novelty, remoteness, taught) = tasks.where(found, routes.chosen), routes.verdict
        certain = one_hot(chosen, routes.probabilities.shape[1]).double().where(found[:, None], routes.probabilities)
        verdict = Verdict(novelty.masked_fill(found, 0), remoteness.masked_fill(found, 0), taught.masked_fill(found, 1))
        return Routes(certain, chosen, verdict, labels.where(found, -1))


def noted(features: Tensor, labels: Tensor) -> State:
    times = torch.full_like(labels, time.time_ns() // 10**6)
    return {"fingerprints": fingerprint(features, LONG).half(), "labels": labels, "times": times}


def with_corrections(record: TaskRecord, states: Sequence[State]) -> tuple[TaskRecord, list[bytes]]:
    """The record with these as its corrections, and the file that holds them. A label of -1 drops one."""
    if not (states := [state for state in states if state and (state["labels"] >= 0).any()]):
        return replace(record, corrections=None), []
    joined = _joined(states)
    order = joined["times"].argsort()
    kept = order[joined["labels"][order] >= 0][-MOST:]
    file = pack({name: tensor[kept] for name, tensor in joined.items()})
    return replace(record, corrections=Part.of(file)), [file]


def renumbered(loader: Loader, task: TaskRecord, numbers: Tensor) -> State:
    """The task's corrections, where class i has become class `numbers[i]`."""
    state = loader.state(task, task.corrections)
    return {**state, "labels": numbers[state["labels"]]} if state and task.classes else state


def _joined(states: Sequence[State]) -> dict[str, Tensor]:
    return {name: torch.cat([state[name] for state in states]) for name in ("fingerprints", "labels", "times")}

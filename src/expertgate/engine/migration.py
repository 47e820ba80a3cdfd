"""Parts of an earlier format as today's. They are converted when they are read, so a bank may be read-only."""

import torch

from expertgate.runtime.state import State
from expertgate.store.layout import LINEAR_TYPES
from expertgate.store.manifest import TaskRecord
from expertgate.training.tally import Tally


def migrated_expert(state: State, task: TaskRecord) -> State:
    """In format 1, a linear expert counted its validation answers over all classes. Each now gets an equal share.

    A tuned network's say was always a half.
    """
    if task.expert_type not in LINEAR_TYPES or "hits" not in state:
        return state
    tried = (state["tried"] / task.rows).repeat(task.rows)
    tally = Tally(tried, tried, tried, tried, (state["hits"] / task.rows)[:, None].repeat(1, task.rows))
    state = state if task.expert_type == "linear" else {**state, "say": torch.tensor(0.5)}
    return {name: tensor for name, tensor in state.items() if name not in ("hits", "tried")} | tally.state()

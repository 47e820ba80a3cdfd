"""Experts that are columns of a progressive network: from stored tensors to a net, and back."""

import re
from collections.abc import Callable
from itertools import count, takewhile

import torch
from torch import Tensor, nn

from expertgate.progressive import ProgressiveNet
from expertgate.runtime.state import State, halved, section
from expertgate.runtime.threads import seeded

OWN = "own"

type MakeColumn = Callable[[int], nn.Module]
"""Builds a column's network, given its number of outputs."""


def grow(make: MakeColumn, reads: State, outputs: int, device: torch.device) -> ProgressiveNet:
    """The columns in `reads`, frozen, and a new one named `OWN`.

    `reads` holds "parents", the new column's, and "reads.N.*": the Nth column's state and its own "parents". A parent
    that does not run is -1, and the links to it are left out.
    """
    net = ProgressiveNet(make)
    for number, state in enumerate(takewhile(bool, (section(reads, f"reads.{number}") for number in count()))):
        column = net.add(str(number), parents=_parents(state), outputs=int(state["outputs"]))
        column.network.load_state_dict(_with_links(section(state, "column"), state["parents"] >= 0))
    net.add(OWN, parents=_parents(reads), outputs=outputs)
    return net.to(device)


def load(make: MakeColumn, state: State, device: torch.device) -> ProgressiveNet:
    with seeded(0):
        net = grow(make, state, int(state["outputs"]), device)
    net[OWN].network.load_state_dict(section(state, "column"))
    net.freeze()
    return net


def own_state(net: ProgressiveNet, outputs: int) -> dict[str, Tensor]:
    state = halved(net[OWN].network)
    return {"outputs": torch.tensor(outputs), **{f"column.{name}": tensor for name, tensor in state.items()}}


def _parents(state: State) -> list[str]:
    return [str(number) for number in state["parents"].tolist() if number >= 0]


def _with_links(weights: State, kept: Tensor) -> State:
    """`weights` with only the links that are `kept`, numbered afresh."""
    found = {}
    for name, tensor in weights.items():
        if (link := re.fullmatch(r"(.*\.links\.)(\d+)(\..*)", name)) is None:
            found[name] = tensor
        elif kept[int(link[2])]:
            found[f"{link[1]}{int(kept[: int(link[2])].sum())}{link[3]}"] = tensor
    return found

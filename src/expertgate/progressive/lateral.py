"""The one lateral mechanism: it wraps any layer that takes tensors to a tensor."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

type Seen = dict[str, list[tuple[Tensor, ...]]]
"""What each lateral layer of a column took in, by the layer's name, for each time that it was called."""


@dataclass(frozen=True)
class _Pass:
    parents: Sequence[Seen]
    is_read: bool = False
    seen: Seen = field(default_factory=lambda: defaultdict(list))


# Activations live with the call and not on the modules, so threads can share a net and nothing outlives a pass.
_PASS = ContextVar[_Pass | None]("pass", default=None)


@contextmanager
def reading(parents: Sequence[Seen], is_read: bool) -> Iterator[Seen]:
    """Within this, lateral layers read from `parents`, and record what they see if their column `is_read`."""
    current = _Pass(parents, is_read)
    token = _PASS.set(current)
    try:
        yield current.seen
    finally:
        _PASS.reset(token)


class Link(nn.Module):
    """scale * U(h), where h is what the layer of the same name takes in, in the parent at `position`."""

    def __init__(self, layer: nn.Module, position: int, scale: float) -> None:
        super().__init__()
        self.layer = layer
        self.position = position
        self.scale = nn.Parameter(torch.tensor(scale))


class Lateral(nn.Module):
    """layer(h) + the sum over the parents j of scale_j * U_j(h_j).

    h_j is what the parent's layer of the same `name` takes in. The name is the module's path in its column unless one
    is given, and a parent with no such layer is passed over, so columns may differ in depth. U_j is a copy of `layer`,
    which starts from the parent's weights where they fit. If the parent's input has another width, `link` makes U_j
    from the parent's layer.
    """

    def __init__(
        self, layer: nn.Module, name: str | None = None, link: Callable[[nn.Module], nn.Module] | None = None
    ) -> None:
        super().__init__()
        if any(isinstance(module, Lateral) for module in layer.modules()):
            raise ValueError("a Lateral holds another. Keep the inner ones or the outer one.")
        self.layer = layer
        self.name = name or ""
        self.links = nn.ModuleList()
        self._make_link = link

    def connect(self, theirs: Lateral, position: int, scale: float) -> None:
        layer = self._make_link(theirs.layer) if self._make_link else deepcopy(self.layer)
        if _shapes(layer) == _shapes(theirs.layer):
            layer.load_state_dict(theirs.layer.state_dict())
        if not any(weight.any() for weight in layer.parameters()):
            # With weights and a scale that are all 0, neither would ever get a gradient.
            for module in layer.modules():
                getattr(module, "reset_parameters", lambda: None)()
        self.links.append(Link(layer, position, scale).requires_grad_())

    def forward(self, *inputs: Tensor, **options: Any) -> Tensor:
        if (current := _PASS.get()) is None:
            if self.links:
                raise RuntimeError(f"the layer {self.name!r} reads from other columns. Call net(x, column) instead.")
            current = _Pass(())
        calls = current.seen[self.name]
        # A copy, since the column may go on to change its tensors in place.
        calls.append(_copy(inputs) if current.is_read else ())
        output: Tensor = self.layer(*inputs, **options)
        for link in self.links:
            assert isinstance(link, Link)
            for theirs in current.parents[link.position].get(self.name, [])[len(calls) - 1 : len(calls)]:
                try:
                    output = output + link.scale * link.layer(*theirs, **options)
                except RuntimeError as error:
                    error.add_note(f"In a link of the layer {self.name!r}. If its parent's width differs, give `link`.")
                    raise
        return output


def _copy(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_copy(element) for element in value]
    return value.clone() if isinstance(value, Tensor) else value


def _shapes(module: nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in module.state_dict().items()}

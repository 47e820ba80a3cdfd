"""Columns, and the net that runs the ones that are needed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Self

from torch import nn

from expertgate.progressive.lateral import Lateral, Seen, reading


class Column(nn.Module):
    """One task's network. `parents` are the columns that it reads from, and `needs` all that must run before it."""

    def __init__(
        self, name: str, network: nn.Module, parents: Sequence[Column], needs: Iterable[str], scale: float
    ) -> None:
        super().__init__()
        self.name, self.network, self.frozen = name, network, False
        self.parents = tuple(parent.name for parent in parents)
        self.needs = tuple(needs)
        self.laterals: dict[str, Lateral] = {}
        for path, module in network.named_modules():
            if isinstance(module, Lateral):
                module.name = module.name or path
                if module.links or self.laterals.setdefault(module.name, module) is not module:
                    raise ValueError(f"the lateral layer {module.name!r} is used twice. Give each its own name.")
        for parent in parents:
            if self.laterals.keys().isdisjoint(parent.laterals):
                cause = f"{name!r} cannot read from {parent.name!r}: no Lateral layer has the same name in both."
                raise ValueError(f"{cause} Wrap layers in Lateral, or choose other parents.")
        for position, parent in enumerate(parents):
            for shared, lateral in self.laterals.items():
                if shared in parent.laterals:
                    lateral.connect(parent.laterals[shared], position, scale)

    def freeze(self, frozen: bool = True) -> None:
        self.frozen = frozen
        self.requires_grad_(not frozen)
        self.zero_grad()  # An optimiser that still holds these weights skips those with no gradient.

    def train(self, mode: bool = True) -> Self:
        """A frozen column stays in evaluation mode, or its batch-norm statistics would drift."""
        return super().train(mode and not self.frozen)


class ProgressiveNet(nn.Module):
    """A column for each task. `make_column` builds the network of a new one, with `Lateral` around some layers.

    Each link starts at `lateral_scale`. At 0, a new column starts as if it had no parents.
    """

    def __init__(self, make_column: Callable[..., nn.Module] | None = None, lateral_scale: float = 0.0) -> None:
        super().__init__()
        self._make_column, self._lateral_scale = make_column, float(lateral_scale)
        self.columns = nn.ModuleList()

    def add(
        self,
        name: str,
        network: nn.Module | None = None,
        *,
        parents: Literal["all"] | Iterable[str] = "all",
        ancestors: bool = True,
        **options: Any,
    ) -> Column:
        """Freeze the columns so far, and add `network` or else `make_column(**options)`.

        Without `ancestors` only the parents run before it, less their links to other columns, so its cost is bounded.
        """
        if name in self:
            raise ValueError(f"there is already a column {name!r}. Choose another name, or remove it first.")
        if isinstance(parents, str) and parents != "all":
            raise ValueError(f"parents is 'all' or a list of names. Write [{parents!r}].")
        chosen = list(self) if parents == "all" else [self[parent] for parent in dict.fromkeys(parents)]
        if network is None:
            if self._make_column is None:
                raise ValueError("there is no network for the column. Give one, or give the net a make_column.")
            network = self._make_column(**options)
        if not {*network.parameters(), *network.buffers()}.isdisjoint([*self.parameters(), *self.buffers()]):
            raise ValueError("the network shares weights with another column, and would change it. Make a new one.")
        needed = {need for parent in chosen for need in (parent.name, *(parent.needs if ancestors else ()))}
        column = Column(name, network, chosen, (one.name for one in self if one.name in needed), self._lateral_scale)
        if (weight := next(self.parameters(), None)) is not None:
            column.to(weight.device, weight.dtype)
        self.freeze()
        self.columns.append(column.train(self.training))
        return column

    def forward(self, x: Any, column: str) -> Any:
        """The output of `column`. No column runs but it and those that it needs."""
        seen: dict[str, Seen] = {}
        for name in *self[column].needs, column:
            with reading([seen.get(parent, {}) for parent in self[name].parents], name != column) as seen[name]:
                output = self[name].network(x)
        return output

    def freeze(self, *names: str) -> None:
        """Freeze these columns, or all."""
        self._set_frozen(names, True)

    def unfreeze(self, *names: str) -> None:
        """Let these columns, or all, train again. That also changes the columns that read from them."""
        self._set_frozen(names, False)

    def remove(self, name: str) -> None:
        if readers := [column.name for column in self if name in column.needs]:
            raise ValueError(f"{readers[-1]!r} reads from {name!r}. Remove that column first.")
        del self.columns[list(self).index(self[name])]

    def describe(self) -> list[dict[str, object]]:
        """Plain data about each column, in the order in which they were added."""
        return [
            {
                "name": column.name,
                "parents": list(column.parents),
                "frozen": column.frozen,
                "parameters": sum(weight.numel() for weight in column.parameters()),
                "links": {name: len(lateral.links) for name, lateral in column.laterals.items()},
            }
            for column in self
        ]

    def __iter__(self) -> Iterator[Column]:
        return (column for column in self.columns if isinstance(column, Column))

    def __contains__(self, name: str) -> bool:
        return any(column.name == name for column in self)

    def __getitem__(self, name: str) -> Column:
        for column in self:
            if column.name == name:
                return column
        raise KeyError(f"there is no column {name!r}. The net has: {[column.name for column in self]}.")

    def _set_frozen(self, names: Sequence[str], frozen: bool) -> None:
        for column in [self[name] for name in names] or self:
            column.freeze(frozen)
            column.train(self.training)

"""The options of `Bank.learn`, and the mistakes in them that show before any picture is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Literal

from expertgate.errors import BankError
from expertgate.experts import expert_type
from expertgate.gates import gate_type
from expertgate.kinds import PARTS
from expertgate.store import Setup, TaskRecord

PARENTS = 2

type Parents = Literal["all"] | int | Sequence[str]
"""Every earlier column, this many of the most related, or those named."""


@dataclass(frozen=True)
class Request:
    task: str
    kind: str | None = None
    gate: str | None = None
    encoder: str | None = None
    expert: str | None = None
    tune: bool = False
    preset: str | None = None
    reference: object = None
    generalist: bool = False
    add: bool = False
    replace: bool = False
    sources: int | None = None
    steps: int | None = None
    seed: int = 0
    parents: Parents | None = None
    parallel: bool = False

    def __post_init__(self) -> None:
        if self.add and self.replace:
            raise BankError("--add keeps what the task knows and --replace drops it. Give only one of them.")
        if self.preset not in (None, "paper"):
            raise BankError(f"there is no preset {self.preset!r}. The only one is 'paper'.")
        numbers = (self.sources or 0, 0), (1 if self.steps is None else self.steps, 1), (self.seed, 0)
        if not all(isinstance(number, Integral) and least <= number < 2**63 for number, least in numbers):
            raise BankError("--steps starts at 1, and --sources and --seed at 0. Give a whole number in range.")
        wrong_count = isinstance(self.parents, int) and self.parents < 0
        if wrong_count or not (self.parents in (None, "all") or isinstance(self.parents, int | list | tuple)):
            raise BankError(
                f"--parents is 'all' or a number, not {self.parents!r}. To name one, use --parent or a list."
            )

    def check_against(self, old: TaskRecord | None, bank: str) -> None:
        """`old` is the bank's task of the same name."""
        if old and not (self.add or self.replace):
            raise BankError(
                f"task {old.name!r} is already in {bank}. "
                "Use --add to teach it more examples, or --replace to start it again."
            )
        if self.add and not old:
            raise BankError(f"{bank} has no task {self.task!r} to add to. Check the name, or leave out --add.")

    def wanted_sources(self, setup: Setup) -> int:
        """The paper starts every video expert from nothing."""
        return int((setup.kind, setup.preset) != ("forecast", "paper")) if self.sources is None else self.sources

    def wanted_parents(self, setup: Setup) -> Parents:
        return ("all" if setup.preset else PARENTS) if self.parents is None else self.parents

    def check_parallel(self, setup: Setup, expert: str | None, columns: int) -> None:
        """`columns` is the number that the expert may read from."""
        if self.parallel and setup.kind == "play":
            raise BankError("a game's gate learns from frames that the trained agent reaches. Leave out --parallel.")
        by_gate = isinstance(parents := self.wanted_parents(setup), int) and parents > 0 and columns > 0
        if self.parallel and (by_gate or (expert and expert_type(expert).transfers and self.wanted_sources(setup))):
            raise BankError(
                "the gate chooses what this expert borrows, so it must be fitted first. "
                "Leave out --parallel, or give a column --parents all or --parent."
            )

    def wanted_expert(self, setup: Setup, has_trunk: bool, earlier: TaskRecord | None) -> str | None:
        """The type of expert to fit. `earlier` is the task that is being added to."""
        several = (self.sources or 0) > 1
        if setup.kind == "forecast" and (self.tune or several):
            raise BankError("a forecaster is always trained, from one source at most. Give --sources 0 or 1.")
        if earlier and not gate_type(setup.gate).grows:
            raise BankError(f"--add cannot teach a {setup.gate} gate more. Use --replace with all the data.")
        if (usual := PARTS[setup.kind, setup.preset].expert) is None:
            if self.expert or self.tune or self.steps or several or self.parents is not None:
                raise BankError("a route bank has gates and no experts to choose or tune. Use --kind classify.")
            return None
        name = self.expert or (earlier.expert_type if earlier else None) or usual
        if expert_type(name).kind != setup.kind:
            raise BankError(f"a {name} expert is of no use in a {setup.kind} bank. Leave out --expert.")
        if expert_type(name).lateral and (self.tune or several):
            raise BankError("a column is always trained, and has parents in place of sources. Use --parents.")
        if self.parents is not None and not expert_type(name).lateral:
            raise BankError(f"a {name} expert is not a column, and has no parents. Add --expert column.")
        if self.tune and not expert_type(name).transfers:
            if self.expert:
                raise BankError(f"a {name} expert cannot be tuned. Leave out --tune or --expert.")
            name = "adapter" if has_trunk else "blend"
        if "trunk" in expert_type(name).needs and not has_trunk:
            raise BankError(f"the {name} expert needs a vision transformer. Use --tune, which suits any encoder.")
        if earlier and not (name == earlier.expert_type and expert_type(name).grows):
            same = {usual: "", "adapter": " --tune", "blend": " --tune"}.get(name, f" --expert {name}")
            raise BankError(
                f"--add cannot teach {earlier.name!r} more: this type of expert needs the old examples too. "
                f"Use --replace{same} with all the data, or learn the new examples as another task."
            )
        if (self.steps or several) and not (expert_type(name).transfers or expert_type(name).lateral):
            raise BankError(f"a {name} expert takes no training steps and has no source. Add --tune.")
        return name

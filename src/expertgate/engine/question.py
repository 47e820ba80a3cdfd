"""What a caller wants for each picture."""

from dataclasses import dataclass
from numbers import Integral, Real

from expertgate.engine.snapshot import Snapshot
from expertgate.errors import Option, OptionError, a
from expertgate.results.answers import ACCEPT

MAX_WINDOW = 10_000


@dataclass(frozen=True)
class Question:
    """What is wanted for each picture. See `Bank.predict`."""

    task: str | None = None
    always: bool = False
    threshold: float | None = None
    window: int = 1
    experts: bool = True
    accept: float = ACCEPT
    top: int | None = None
    explain: bool | None = None
    oracle: str | None = None
    """For `evaluate`: a task whose expert is asked too."""

    def __post_init__(self) -> None:
        if not isinstance(self.window, Integral) or not 1 <= self.window <= MAX_WINDOW:
            raise OptionError(f"a window holds 1 to {MAX_WINDOW} inputs, not {self.window}.", "Try 8.")
        if self.threshold is not None and not (isinstance(self.threshold, float | Real) and 0 <= self.threshold <= 1):
            raise OptionError(f"the threshold is a probability, not {self.threshold!r}.", "Give 0 to 1, such as 0.1.")
        if isinstance(self.accept, bool) or not (isinstance(self.accept, float | Real) and 0 < self.accept <= 1):
            cause = t"{Option('accept')} is the share of a task's own pictures to let through, not {self.accept!r}."
            raise OptionError(cause, f"Give more than 0 and at most 1, such as {ACCEPT}.")
        if self.top is not None and not (isinstance(self.top, Integral) and self.top >= 1):
            raise OptionError(t"{Option('top')} is a number of labels, not {self.top!r}.", "Give 1 or more, such as 5.")
        if self.always not in (True, False):
            raise OptionError(f"always is True or False, not {self.always!r}.", "Give one of the two.")
        if self.threshold is not None and self.task is not None:
            remedy = "Give only one of them."
            raise OptionError(t"{Option('task')} asks one expert and {Option('threshold')} asks several.", remedy)

    def check_against(self, bank: Snapshot) -> None:
        if self.task is not None:
            bank.manifest.task(self.task)
        if self.top and not bank.kind.reader.labelled:
            raise OptionError(f"{a(bank.kind.name)} bank has no labels to rank.", t"Leave out {Option('top')}.")
        if self.explain and not (bank.kind.portable and (bank.kind.reader.labelled or bank.kind.verdicts)):
            cause = f"{a(bank.kind.name)} bank has no labels to explain."
            raise OptionError(cause, t"Leave out {Option('explain', True)}.")

"""Which type of expert a task gets, and the options that do not suit it."""

from expertgate.encoders.encoder import Encoder
from expertgate.engine.learning.request import Parents, Training
from expertgate.errors import BankError, Option, OptionError, a
from expertgate.experts import EXPERTS, Expert
from expertgate.kinds import Kind, Parts
from expertgate.store.manifest import Manifest, TaskRecord


def choose_expert(
    kind: Kind, usual: Parts, asked: Training, encoder: Encoder, earlier: TaskRecord | None
) -> str | None:
    """`earlier` is the task that is being added to."""
    several = (asked.sources or 0) > 1
    if usual.expert is None:
        if asked.expert or asked.tune or asked.steps or several or asked.parents is not None:
            cause = f"{a(kind.name)} bank has gates and no experts to choose or tune."
            raise OptionError(cause, "Leave out those options.")
        return None
    if asked.expert in kind.experts and asked.expert in EXPERTS.registered:
        raise OptionError(f"{asked.expert!r} is a built-in type of expert.", "Register yours under another name.")
    named = asked.expert or (earlier and earlier.expert_type) or usual.expert
    expert = kind.expert_type(name := kind.choose_expert(named, asked.tune, asked.sources or 0, encoder))
    if expert.lateral and (asked.tune or several):
        cause = "a column is always trained, and has parents in place of sources."
        raise OptionError(cause, t"Use {Option('parents')}.")
    if asked.parents is not None and not expert.lateral:
        cause = f"{a(named)} expert is not a column, and has no parents."
        raise OptionError(cause, t"Add {Option('expert', 'column')}.")
    if asked.tune and (asked.expert not in (None, name) or not expert.transfers):
        cause = f"{a(named)} expert cannot be tuned."
        raise OptionError(cause, t"Leave out {Option('tune', True)} or {Option('expert')}.")
    if "trunk" in expert.needs and not encoder.has_trunk:
        cause = f"the {name} expert needs a vision transformer."
        raise OptionError(cause, t"Use {Option('tune', True)}, which suits any encoder.")
    if earlier and not (name == earlier.expert_type and expert.grows):
        same = t"" if name == usual.expert else t" and {Option('expert', name)}"
        raise BankError(
            t"{Option('add', True)} cannot teach {earlier.name!r} more: its expert needs the old examples too.",
            t"Use {Option('replace', True)}" + same + t" with all the data, or learn the new examples as another task.",
        )
    if (asked.steps or several) and not (expert.transfers or expert.lateral):
        raise OptionError(
            f"{a(name)} expert takes no training steps and has no source.", t"Add {Option('tune', True)}."
        )
    return name


def readable_columns(bank: Manifest, expert: str | None, new: str, wanted: Parents) -> list[str]:
    """The columns that may become parents: those named, or else all of this type of expert."""
    columns = [task.name for task in bank.tasks if task.expert_type == expert and task.name != new]
    if isinstance(wanted, str | int):
        return columns
    named = list(dict.fromkeys(bank.task(name).name for name in wanted))
    if wrong := [name for name in named if name not in columns]:
        raise BankError(f"{wrong[0]!r} is not an earlier column of the type {expert}.", "Choose another parent.")
    return named


def check_parallel(expert: type[Expert], borrows: bool) -> None:
    if expert.explores:
        cause = "this expert's gate learns from inputs that its training meets."
        raise OptionError(cause, t"Leave out {Option('parallel', True)}.")
    if borrows:
        cause = "the gate chooses what this expert borrows, so it must be fitted first."
        raise OptionError(cause, t"Leave out {Option('parallel', True)}, or give a column {Option('parents', 'all')}.")

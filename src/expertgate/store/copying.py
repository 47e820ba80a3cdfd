"""Tasks from one bank into another."""

from collections.abc import Sequence

from expertgate.errors import BankError
from expertgate.results.tasks import TaskInfo
from expertgate.store.folder import Store, afresh
from expertgate.store.manifest import Manifest, Setup, TaskRecord


def copy_tasks(origin: Store, names: Sequence[str], target: Store) -> list[TaskInfo]:
    """Copy all the tasks, with the columns that they read from, or none. `target` is made if it does not exist."""
    return afresh(lambda: _copy(origin, names, target))


def _copy(origin: Store, names: Sequence[str], target: Store) -> list[TaskInfo]:
    manifest = origin.read_existing()
    named = {manifest.task(name).name for name in names}
    tasks = manifest.needs(names)
    if not tasks or (setup := manifest.setup) is None:
        raise BankError("there is nothing to copy.", "Name at least one task.")

    copied: list[TaskRecord] = []

    def change(latest: Manifest) -> Manifest:
        if latest.setup and (difference := _difference(setup, latest.setup)):
            cause = f"{origin.name} and {target.name} differ in their {difference}, so their gates cannot be compared."
            raise BankError(cause, "Learn the task again in the other bank.")
        copied[:] = [task for task in tasks if task.name in named or latest.find(task.name) != task]
        for task in copied:
            if task.name not in named and latest.find(task.name):
                cause = f"the copy reads from {task.name!r}, and {target.name} has another task of that name."
                raise BankError(cause, "Copy into another bank, or learn the task there.")
            latest.check_free(task.name, target.name, "Forget it there first.")
        return latest.with_task(latest.setup or setup, *copied)

    before = target.read()
    change(before)  # A refusal should not leave a new, empty folder behind.
    # Parts that the target has are copied too, which mends them if they are damaged there.
    owners = dict.fromkeys([] if before.setup else setup.parts, "its setup")
    owners |= {part: f"the task {task.name!r}" for task in tasks for part in task.parts}
    target.commit(change, (origin.load(part, owner) for part, owner in owners.items()))
    return [task.info(setup.kind) for task in copied]


def _difference(one: Setup, other: Setup) -> str | None:
    if one.kind != other.kind:
        return f"kind ({one.kind} and {other.kind})"
    if one.gate != other.gate:
        return f"gate ({one.gate} and {other.gate})"
    if not one.encodes_as([stage.encoder for stage in other.stages]):
        return f"encoder ({one.describe_encoder()} and {other.describe_encoder()})"
    references = {setup.generalist and setup.generalist.statistics for setup in (one, other)}
    if one.gate == "autoencoder" and len(references) > 1:
        return "reference photos"
    return None

"""Every file of a bank, read and checked. It changes nothing, and needs neither torch nor the encoder."""

from collections import defaultdict

from expertgate.errors import Spelling, in_python
from expertgate.results.tasks import Checked, Damage
from expertgate.store.damage import damage, unusable
from expertgate.store.files import OddFileError, check_plain
from expertgate.store.folder import Store
from expertgate.store.layout import misfit
from expertgate.store.manifest import Manifest, Part, listed


def check(store: Store, spell: Spelling = in_python) -> Checked:
    while True:
        stamp, manifest = store.stamp(), store.read_existing()
        found = [*_damaged_parts(store, manifest, spell), *_damaged_pasts(store, manifest), *_odd_files(store)]
        if not found or store.stamp() == stamp:  # Otherwise a writer may have deleted what seems to be lost.
            leftovers = tuple(map(str, store.leftovers(manifest)))
            return Checked(len(manifest.tasks), 1 + len(manifest.kept), tuple(found), leftovers)


def _damaged_parts(store: Store, manifest: Manifest, spell: Spelling) -> list[Damage]:
    if (setup := manifest.setup) is None:
        return []
    generalist, found = [stage.generalist for stage in setup.stages if stage.generalist], []
    for part in dict.fromkeys((*setup.parts, *manifest.owners)):
        tasks = [task for task in generalist if part in task.parts] + manifest.owners.get(part, [])
        try:
            content = store.read_part(part)
            for stage in (stage for task in tasks for stage in task.stages):
                if cause := misfit(content, part, stage, setup.gate):
                    raise unusable(cause)
        except OSError as error:
            file = str(store.file(part))
            found.append(Damage(file, manifest.names_using(part), damage(manifest, part, file, error).worded(spell)))
    return found


def _damaged_pasts(store: Store, manifest: Manifest) -> list[Damage]:
    """Of the parts that only `undo` needs."""
    owners, found = defaultdict[Part, dict[str, None]](dict), []
    for last in manifest.history:
        for part in last.parts():
            if part not in manifest.parts:
                owners[part][last.task] = None
    for part, names in owners.items():
        try:
            store.read_part(part)
        except OSError as error:
            file = str(store.file(part))
            cause = f"the history of {listed([*names])} cannot use {file}: {error.strerror}."
            found.append(Damage(file, (*names,), f"{cause} Restore it from a backup, or clear that history."))
    return found


def _odd_files(store: Store) -> list[Damage]:
    found = []
    for file in store.working_files:
        try:
            check_plain(file)
        except OddFileError as error:
            found.append(Damage(str(file), (), f"no writer can use {file}: {error.strerror}. Delete it."))
    return found

"""What is wrong with a file of a bank, whose it is, and the way out."""

import errno

from expertgate.errors import BankError, Option
from expertgate.store.files import OddFileError
from expertgate.store.manifest import Manifest, Part, listed

_LOST = (errno.ENOENT, errno.EIO, errno.EBADMSG)


class StaleError(BankError):
    """A writer has deleted a part that an earlier manifest named. Nothing is damaged, and a new attempt will do."""


def unusable(cause: str) -> OSError:
    return OSError(errno.EBADMSG, cause)


def damage(manifest: Manifest, part: Part, file: str, error: OSError) -> BankError:
    owners = manifest.names_using(part)
    setup, cause = manifest.setup, "it is missing" if error.errno == errno.ENOENT else str(error.strerror)
    if setup and any(part == stage.encoder.weights for stage in setup.stages):
        role = "the encoder"
        remedy = t"Restore it from a backup, or from the weights file that was given as {Option('encoder')}."
    elif setup and part in setup.parts:
        role = "the generalist"
        remedy = (
            t"The next `learn` restores a generalist that ships with expertgate. Otherwise, restore it from a backup, "
            t"or from a new bank with the same {Option('reference')}."
        )
    else:
        role, them = f"the task{'s' * (len(owners) > 1)} {listed(owners)}", "them" if len(owners) > 1 else "the task"
        remedy = t"Restore it from a backup, or `forget` {them} so that the others work."
        # Following a chain of columns to its end for every lost part would take a large bank's `check` hours.
        if readers := sorted({reader for owner in owners for reader in manifest.children.get(owner, ())} - {*owners}):
            remedy += t" That needs {Option('cascade', True)}, which also forgets {listed(readers)}, "
            remedy += t"and any that read from those."
    if isinstance(error, OddFileError):
        remedy = t"Put the real one in its place; `cp -RL` copies a bank with its links followed."
    elif error.errno not in _LOST:
        remedy = t"Check its permissions, and try again."  # Nobody should forget a task over a passing fault.
    return BankError(f"{role} cannot use {error.filename or file}: {cause}.", remedy)

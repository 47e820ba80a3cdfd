"""A manifest as the bytes of bank.json, and back. Whoever wrote them, they are checked before they are believed."""

import hashlib

import msgspec

from expertgate.errors import BankError, short_cause
from expertgate.store.manifest import FORMAT, GENERALIST, Manifest, Sha256, TaskRecord, task_name

MAX_MANIFEST = 64 * 10**6
MAX_TASKS = 20_000
MAX_REPEATED = 256 * 10**6
"""Bytes of parts that tasks name for a third time or more. Each naming takes memory, and no room in the folder."""


class _Version(msgspec.Struct):
    format: int


class _Seal(msgspec.Struct):
    checksum: Sha256 | None = None


def encode(manifest: Manifest, bank: str) -> bytes:
    """Raises `BankError` for a manifest that `decode` would refuse, since storing it would lose the whole bank."""
    # The checksum comes first, so that deleting its line leaves valid JSON.
    rest = msgspec.json.encode(manifest)[1:]
    checksum = hashlib.sha256(b'{"checksum":"",' + rest).hexdigest().encode()
    content = msgspec.json.format(b'{"checksum":"%b",%b' % (checksum, rest)) + b"\n"
    if len(manifest.tasks) > MAX_TASKS or len(content) > MAX_MANIFEST:
        limit = f"{MAX_TASKS:,} tasks, and {MAX_MANIFEST // 10**6} MB of their names and records"
        raise BankError(f"{bank} is full: a bank holds {limit}.", "Forget some, or start another bank.")
    if _repeated(manifest) > MAX_REPEATED:
        raise BankError(f"{bank} has too many tasks that were taught the very same data.", "Forget some of those.")
    try:
        _checked(content)
    except ValueError as error:
        raise BankError(f"{bank} cannot hold this task ({error}), and is unchanged.", "Check its expert.") from error
    return content


def decode(content: bytes, file: str) -> Manifest:
    content = content.removeprefix(b"\xef\xbb\xbf")  # Notepad's mark of UTF-8.
    try:
        if (version := msgspec.json.decode(content, type=_Version).format) > FORMAT:
            raise BankError(f"{file} has format {version}, and this release reads {FORMAT}.", "Upgrade expertgate.")
        manifest, checksum = _checked(content), msgspec.json.decode(content, type=_Seal).checksum
        # Without the spacing, which git may change on its way to Windows.
        bare = msgspec.json.format(content, indent=-1)
    except (ValueError, RecursionError) as error:
        raise BankError(f"{file} is damaged ({short_cause(error)}).", "Restore it from a backup.") from error
    if checksum and hashlib.sha256(bare.replace(checksum.encode(), b"", 1)).hexdigest() != checksum:
        cause = f"{file} is damaged (its checksum is wrong)."
        raise BankError(cause, 'Restore it from a backup or, if you edited it on purpose, delete its "checksum" line.')
    return manifest


def _checked(content: bytes) -> Manifest:
    manifest = msgspec.json.decode(content, type=Manifest)
    if len(manifest.tasks) > MAX_TASKS:
        raise ValueError(f"it has more than {MAX_TASKS:,} tasks")
    if _repeated(manifest) > MAX_REPEATED:
        raise ValueError(f"its tasks repeat more than {MAX_REPEATED // 10**6} MB of each other's parts")
    if setup := manifest.setup:
        if setup.generalist and (setup.generalist.name, setup.generalist.classes) != (GENERALIST, ()):
            raise ValueError("its generalist is not one")
        for task in (stage for whole in manifest.tasks for stage in whole.stages):
            if fault := _fault(task, manifest.tasks[0]):
                raise ValueError(f"the task {task.name!r} {fault}")
    return manifest


def _repeated(manifest: Manifest) -> int:
    return sum(part.size * len(tasks[2:]) for part, tasks in manifest.owners.items())


def _fault(task: TaskRecord, first: TaskRecord) -> str | None:
    try:
        if task.name != GENERALIST and task_name(task.name) != task.name:
            return "is not spelled in Unicode form NFC"
    except BankError:
        return "has a name that cannot be typed"
    if any(len(set(names)) < len(names) for names in (task.classes, task.parents)):
        return "names a class or a parent twice"
    if (bool(task.classes), bool(task.expert_type)) != (bool(first.classes), bool(first.expert_type)):
        return f"is of another kind than {first.name!r}"
    if (task.expert is not None) != (task.expert_type is not None and task.name != GENERALIST):
        return "has an expert with no file, or a file with no type of expert"
    return None

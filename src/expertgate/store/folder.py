"""A bank's folder. Parts never change, and one rename of the manifest commits, so a bank is whole at every moment."""

import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
from filelock import FileLock

from expertgate.errors import BankError
from expertgate.results import Forgotten
from expertgate.store.manifest import FORMAT, Manifest, Part

_OUR_FILE = re.compile(r"[0-9a-f]{64}\.(safetensors|tmp)")


class _Version(msgspec.Struct):
    format: int


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).expanduser().absolute()
        self._manifest = self.path / "bank.json"
        self._lock = self.path / "bank.lock"
        self._parts = self.path / "parts"

    def read(self) -> Manifest:
        """The bank as it is now; one with no tasks if it has not been made yet."""
        try:
            if not self._manifest.exists():
                self._check_unused()
                return Manifest()
            content = self._manifest.read_bytes()
            if (version := msgspec.json.decode(content, type=_Version).format) != FORMAT:
                raise BankError(
                    f"{self.name} has format {version}, and this release reads {FORMAT}. Upgrade expertgate."
                )
            return msgspec.json.decode(content, type=Manifest)
        except OSError as error:
            raise BankError(f"cannot read the bank {self.name}: {error.strerror}. Check the path.") from error
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise BankError(f"{self._manifest} is damaged ({error}). Restore it from a backup.") from error

    def read_existing(self) -> Manifest:
        manifest = self.read()
        if not self._manifest.exists():
            raise BankError(f"there is no bank at {self.name}. Check the path, or make one with `learn`.")
        return manifest

    def load(self, part: Part, owner: str) -> bytes:
        """A part's content, checked against its hash. `owner` says whose it is, for the error."""
        file = self._file(part)
        try:
            content = file.read_bytes()
        except OSError as error:
            cause = str(error.strerror)
        else:
            if Part.of(content) == part:
                return content
            cause = "its checksum is wrong"
        raise BankError(f"{owner} cannot use {file}: {cause}. Restore the file from a backup, or forget the task.")

    def commit(self, change: Callable[[Manifest], Manifest], contents: Iterable[bytes] = ()) -> Manifest:
        """Apply `change` to the latest manifest, and store the new parts with it. Writers take turns."""
        self.read()  # Refuses a folder that is not a bank before anything is put in it.
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self._lock):
                manifest = change(before := self.read())
                if not self._manifest.exists():
                    self._publish(Manifest())  # From here on, parts with no manifest mean that it was lost.
                self._parts.mkdir(exist_ok=True)
                try:
                    for content in contents:
                        _write(self._file(Part.of(content)), content)
                    if not all(self._file(part).exists() for part in manifest.parts - before.parts):
                        raise BankError(f"another writer emptied {self.name} in the meantime. Try again.")
                    self._publish(manifest)
                finally:
                    self._sweep()
        except OSError as error:
            raise BankError(
                f"cannot write to the bank {self.name}: {error.strerror}. Check its permissions and the free space."
            ) from error
        return manifest

    def forget(self, name: str, cascade: bool = False) -> Forgotten:
        before = self.read_existing()
        gone = before.task(name)
        readers = before.readers(gone.name) if cascade else []
        left = self.commit(lambda manifest: manifest.without(gone.name, *readers))
        descendants = tuple(task.name for task in left.tasks if {*task.borrowed} & {*gone.identities})
        return Forgotten(gone.name, descendants, tuple(readers))

    def _file(self, part: Part) -> Path:
        return self._parts / f"{part.sha256}.safetensors"

    def _check_unused(self) -> None:
        """A folder with no manifest may become a bank if it is empty, or holds what a killed first `learn` left."""
        if not self.path.exists():
            return
        names = {entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")}
        if self._manifest.name in names or names <= {self._lock.name, "bank.tmp"}:
            return
        if any(_OUR_FILE.fullmatch(part.name) for part in self._parts.glob("*")):
            raise BankError(
                f"{self._manifest} is missing, though the bank's parts are there. Restore it from a backup."
            )
        raise BankError(f"{self.name} is not a bank, and holds other files. Choose a new or empty folder.")

    def _publish(self, manifest: Manifest) -> None:
        _write(self._manifest, msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def _sweep(self) -> None:
        """Delete the parts that the manifest on disk does not name: forgotten ones, and those of a failed write."""
        used = {self._file(part) for part in self.read().parts}
        for file in self._parts.iterdir():
            if file not in used and _OUR_FILE.fullmatch(file.name):
                file.unlink()
        self._manifest.with_suffix(".tmp").unlink(missing_ok=True)


def _write(file: Path, content: bytes) -> None:
    aside = file.with_suffix(".tmp")
    aside.unlink(missing_ok=True)
    with aside.open("xb") as stream:
        stream.write(content)
        stream.flush()
        os.fsync(stream.fileno())
    aside.replace(file)
    if os.name == "posix":  # Windows cannot open a folder to sync it.
        folder = os.open(file.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

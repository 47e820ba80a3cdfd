"""A bank's folder. Parts never change, and one rename of the manifest commits, so a bank is whole at every moment."""

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from expertgate.errors import BankError
from expertgate.runtime.addresses import elsewhere, local_path, shown
from expertgate.store import codec, files
from expertgate.store.damage import StaleError, damage, unusable
from expertgate.store.manifest import Manifest, Part

MAX_PART = 8 * 10**9
ATTEMPTS = 10

_LARGE = 256 * 10**6
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.(safetensors|tmp)")
_SYSTEM_FILES = {"lost+found", "Thumbs.db", "desktop.ini"}

logger = logging.getLogger(__name__)


def afresh[T](work: Callable[[], T], *data: object) -> T:
    """Do `work`, which starts by reading the manifest, again if a writer deletes a part from under it.

    It is done only once if it may use up some of its `data`.
    """

    def lasts(one: object) -> bool:
        if isinstance(one, list | tuple):
            return not any(isinstance(item, Iterator) for item in one)
        return one is None or isinstance(one, str | os.PathLike)

    for _ in range(ATTEMPTS - 1 if all(map(lasts, data)) else 0):
        with suppress(StaleError):
            return work()
    return work()


class Store:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        if elsewhere(local := local_path(path)):
            raise BankError(f"{shown(local)} is an address, and a bank is a folder on this machine.", "Give a path.")
        self.path = Path(local).absolute()
        self._manifest = self.path / "bank.json"
        self._parts = self.path / "parts"
        self._lock, self._aside = self.working_files = self.path / "bank.lock", self.path / "bank.tmp"
        self._decoded: tuple[bytes, Manifest] | None = None

    def read(self) -> Manifest:
        """The bank as it is now; one with no tasks if it has not been made yet."""
        return self._read() or Manifest()

    def read_existing(self) -> Manifest:
        if (manifest := self._read()) is None:
            raise BankError(f"there is no bank at {self.name}.", "Check the path, or make one with `learn`.")
        return manifest

    def stamp(self) -> object:
        """It differs after every commit, even one that brings back an earlier manifest."""
        with suppress(OSError):
            found = self._manifest.lstat()
            return found.st_ino, found.st_mtime_ns, found.st_size
        return None

    def file(self, part: Part) -> Path:
        return self._parts / f"{part.sha256}.safetensors"

    def read_part(self, part: Part) -> bytes:
        """Its content, checked against its hash. Raises `OSError`."""
        files.check_plain(self._parts, folder=True)
        with files.open_plain(self.file(part)) as stream:
            if (size := os.fstat(stream.fileno()).st_size) != part.size:
                raise unusable(f"it has {size:,} bytes and not {part.size:,}, so its checksum is wrong")
            if size > MAX_PART:
                raise unusable(f"it is larger than the {MAX_PART // 10**9} GB that a part may be")
            # A large file must prove itself before it is given memory.
            if size < _LARGE or hashlib.file_digest(stream, "sha256").hexdigest() == part.sha256:
                stream.seek(0)
                if Part.of(content := stream.read(size)) == part:
                    return content
        raise unusable("its checksum is wrong")

    def load(self, part: Part, owner: str) -> bytes:
        """As `read_part`. Raises `StaleError` if a writer has deleted it, and else says whose it is and what to do."""
        with suppress(OSError):
            return self.read_part(part)
        while True:
            stamp, manifest = self.stamp(), self.read()
            if part not in manifest.parts:
                raise StaleError(f"another writer changed {self.name} while {owner} was being read.", "Try again.")
            try:
                return self.read_part(part)
            except OSError as error:
                if self.stamp() == stamp:
                    raise damage(manifest, part, str(self.file(part)), error) from error

    def check_writable(self) -> None:
        """`commit` asks too, but a writer should not wait until after its long work to hear it."""
        with self._writing():
            self._check_plain()
            nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
            for path in nearest, self._parts, self._manifest, self._lock:
                if path.exists() and not os.access(path, os.W_OK):
                    cause = f"cannot write to the bank {self.name}: {path} is read-only."
                    raise BankError(cause, "Check its permissions.")

    def commit(self, change: Callable[[Manifest], Manifest], contents: Iterable[bytes] = ()) -> Manifest:
        """Apply `change` to the latest manifest, and store the new parts with it. Writers take turns."""
        self.read()  # Refuses a folder that is not a bank before anything is put in it.
        with self._writing(), self._turn():
            # A rename pays no heed to a read-only manifest, and a task whose parts must stay is not forgotten.
            self.check_writable()
            new = self._read() is None
            try:
                return self._commit(change, contents, new)
            finally:
                self._sweep(new)

    def tidy(self) -> None:
        """Delete what an interrupted writer left, if there is any and this user may."""
        if (manifest := self._read()) and self.leftovers(manifest):
            with suppress(OSError), self._turn():
                self._sweep()

    def leftovers(self, manifest: Manifest) -> list[Path]:
        """The files that `manifest` does not name: those of forgotten tasks, and those of a write that is not done."""
        used, names = {f"{part.sha256}.safetensors" for part in manifest.kept}, []
        with suppress(OSError):
            files.check_plain(self._parts, folder=True)
            names = sorted(file.name for file in self._parts.iterdir())
        found = [self._parts / name for name in names if name not in used and _OUR_FILE.fullmatch(name)]
        return found + [self._aside] * os.path.lexists(self._aside)

    def _read(self) -> Manifest | None:
        try:
            if not os.path.lexists(self._manifest) and self._is_unused():
                return None
            with files.open_plain(self._manifest) as stream:
                if (size := os.fstat(stream.fileno()).st_size) > codec.MAX_MANIFEST:
                    limit = f"the {codec.MAX_MANIFEST // 10**6} MB that a manifest may be"
                    raise BankError(f"{self._manifest} is larger than {limit}.", "Restore it from a backup.")
                content = stream.read(size)
        except files.OddFileError as error:
            cause = f"cannot use {error.filename}: {error.strerror}."
            raise BankError(cause, "Put the real one in its place.") from error
        except OSError as error:
            raise BankError(f"cannot read the bank {self.name}: {error.strerror}.", "Check the path.") from error
        # Every call looks at the manifest, and comparing bytes costs a hundredth of decoding them.
        if (decoded := self._decoded) is None or decoded[0] != content:
            decoded = self._decoded = content, codec.decode(content, str(self._manifest))
        return decoded[1]

    def _is_unused(self) -> bool:
        """A folder with no manifest may become a bank if it is empty, or holds what a killed first `learn` left."""
        try:
            names = {entry.name for entry in self.path.iterdir() if not entry.name.startswith(".")}
        except FileNotFoundError:
            return True
        if names <= {self._lock.name, self._aside.name, *_SYSTEM_FILES}:
            return True
        if os.path.lexists(self._manifest):  # A writer has just made it.
            return False
        if self.leftovers(Manifest()) not in ([], [self._aside]):
            cause = f"{self._manifest} is missing, though the bank's parts are there."
            raise BankError(cause, "Restore it from a backup.")
        raise BankError(f"{self.name} is not a bank, and holds other files.", "Name a bank, or a new or empty folder.")

    def _check_plain(self) -> None:
        files.check_plain(self._parts, folder=True)
        for file in self.working_files:
            files.check_plain(file)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            odd = isinstance(error, files.OddFileError | IsADirectoryError)
            where = f"{error.filename2 or error.filename}: " if odd else ""
            remedy = "Move it out of the way." if odd else "Check its permissions and the free space."
            raise BankError(f"cannot write to the bank {self.name}: {where}{error.strerror}.", remedy) from error

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._check_plain()  # Some releases of filelock follow a link, and empty the file that it leads to.
        files.make_folder(self.path)
        lock = FileLock(self._lock)
        try:
            held = lock.acquire(timeout=10)
        except Timeout:
            logger.warning("waiting for another writer, which holds %s", self._lock)
            held = lock.acquire()
        with held:
            yield

    def _commit(self, change: Callable[[Manifest], Manifest], contents: Iterable[bytes], new: bool) -> Manifest:
        manifest = change(before := self.read())
        encoded = codec.encode(manifest, self.name)
        if new:
            # From here on, parts with no manifest mean that it was lost.
            self._publish(codec.encode(before, self.name))
        self._sweep()  # What a killed writer left may be what fills the disk.
        files.make_folder(self._parts)
        for content in contents:
            if len(content) > MAX_PART:
                cause = f"{self.name} cannot hold a file over {MAX_PART // 10**9} GB."
                raise BankError(cause, "Use a smaller network.")
            if not self._holds(part := Part.of(content)):
                files.write(self.file(part), content)
        if not all(self.file(part).exists() for part in manifest.parts - before.parts):
            raise StaleError(f"another writer emptied {self.name} in the meantime.", "Try again.")
        files.sync_folder(self._parts)
        self._publish(encoded)
        return manifest

    def _holds(self, part: Part) -> bool:
        with suppress(OSError):
            return bool(self.read_part(part))
        return False

    def _publish(self, content: bytes) -> None:
        files.write(self._manifest, content)
        files.sync_folder(self.path)

    def _sweep(self, new: bool = False) -> None:
        """Delete the leftovers and, if the first write to a `new` bank failed, the empty bank that it began."""
        manifest = self.read()
        if leftovers := self.leftovers(manifest):
            # A writer that was killed after its rename never synced it, and the old manifest needs these files.
            files.sync_folder(self.path)
        for file in leftovers:
            try:
                files.remove(file)
            except OSError as error:  # The write itself is not undone by this.
                logger.warning("cannot delete %s: %s. The next write will try again.", file, error.strerror)
        with suppress(OSError):
            if leftovers:
                files.sync_folder(self._parts)  # A power cut must not bring a forgotten task's files back.
            if new and not manifest.tasks:
                if self._parts.exists():
                    self._parts.rmdir()
                files.remove(self._manifest)

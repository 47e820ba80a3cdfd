"""Zip and tar archives as folders. No member's name ever reaches the file system."""

import os
import posixpath
import shutil
import tarfile
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from expertgate.errors import DataError, ExpertGateError, PictureError, short_cause
from expertgate.inputs.names import has_archive_suffix, is_note, last_name, printable
from expertgate.inputs.text import as_text
from expertgate.inputs.trees import Member, Tree
from expertgate.inputs.walking import LOCAL, Files, Mounted, is_folder, paths_under

MAX_ARCHIVES = 200  # Each stays open.
MAX_MEMBERS = 2_000_000
MAX_MEMBER_BYTES = 250 * 10**6  # Each thread that decodes holds one.
MAX_GROWTH, ALWAYS_ALLOWED = 100, 10**9
_UNPACK = "Unpack it yourself, and give the folder."
_ENCRYPTED, _IN_UTF_8 = 0x1, 0x800

type _Members = Iterator[tuple[str, Member | None]]


def files_at(path: str) -> Files:
    """Where `path` is: on this machine's disk, or in an archive. Raises `DataError`.

    A folder's archives are opened only if it has no pictures outside them, so a backup is never learned twice.
    """
    if isinstance(path, Mounted):
        return path.files
    archives, tree = [], Tree(path)
    if is_folder(path):
        if not all(is_note(file) for file in paths_under(path)):
            return LOCAL
        for file in filter(os.path.isfile, paths_under(path)):
            parts = Path(file).relative_to(path).parts
            if has_archive_suffix(file):
                archives.append((file, parts))
            else:
                tree.add(parts, Member(0, file))
    elif archive := _archive_on_the_way(path):
        archives, tree = [(archive, ())], Tree(archive)
    if len(archives) > MAX_ARCHIVES:
        raise DataError(f"{printable(path)} holds more than {MAX_ARCHIVES} archives.", "Unpack them first.")
    # Of photos.zip and photos.tar.gz, one is enough.
    for archive, parts in {(parts[:-1], last_name(file)): (file, parts) for file, parts in archives}.values():
        _add(tree, archive, parts)
    return tree.files if archives else LOCAL


def _archive_on_the_way(path: str) -> str | None:
    """As photos.zip is on the way to photos.zip/train."""
    ends = [at for at, character in enumerate(path) if character in ("/", os.sep)]
    steps = (path[:end] for end in (*ends, len(path)))
    return next((step for step in steps if has_archive_suffix(step) and os.path.isfile(step)), None)  # noqa: PTH113


def _add(tree: Tree, archive: str, above: tuple[str, ...]) -> None:
    name = printable(archive)
    try:
        members = _in_zip(archive) if archive.lower().endswith(".zip") else _in_tar(archive)
        for path, member in members:
            parts = [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]
            if member and member.size > MAX_MEMBER_BYTES:
                member = Member(member.size, _too_large)
            tree.add((*above, *parts), member)
    except ExpertGateError, MemoryError:
        raise
    except PermissionError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}.", "Check its owner and mode.") from error
    except Exception as error:  # Each decompressor has errors of its own.
        cause = f"{name} is cut off, damaged or no archive ({short_cause(error).partition(': -')[0]})."
        raise DataError(cause, "Copy or download it again.") from error


class _Limits:
    """Counts an archive's members as they are listed, before their contents are read."""

    def __init__(self, archive: str) -> None:
        self._name, self._members, self._bytes = printable(archive), 0, 0
        self._most = max(ALWAYS_ALLOWED, MAX_GROWTH * Path(archive).stat().st_size)

    def count(self, size: int) -> None:
        self._members, self._bytes = self._members + 1, self._bytes + size
        if self._members > MAX_MEMBERS:
            raise DataError(f"{self._name} holds more than {MAX_MEMBERS:,} files.", _UNPACK)
        if self._bytes > self._most:
            raise DataError(f"{self._name} unpacks to more than {MAX_GROWTH} times its size.", _UNPACK)


def _in_zip(path: str) -> _Members:
    archive, limits = zipfile.ZipFile(path), _Limits(path)  # It closes when its last member is dropped.
    for member in archive.infolist():
        limits.count(member.file_size)
        if member.flag_bits & _ENCRYPTED:
            raise DataError(f"{printable(path)} needs a password.", _UNPACK)
    # Many programs do not say how they wrote the names, and the module then takes them for DOS's.
    unsaid = [one for one in archive.infolist() if not one.flag_bits & _IN_UTF_8 and not one.filename.isascii()]
    unsaid = [one for one in unsaid if one.filename == one.orig_filename and "\n" not in one.filename]
    names = as_text("\n".join(one.filename for one in unsaid).encode("cp437"), ["cp850"]) if unsaid else None
    spelled = dict(zip(unsaid, names.text.split("\n"), strict=False)) if names else {}
    for member in archive.infolist():
        found = None if member.is_dir() else Member(member.file_size, partial(_unzipped, archive, member))
        yield spelled.get(member, member.filename), found


def _unzipped(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size)  # With no size, it would inflate all that a false header hides.
    except NotImplementedError as error:
        raise PictureError("it is compressed in a way that Python cannot read.", "Unpack the archive first.") from error
    except MemoryError:
        raise
    except Exception as error:  # As in `_add`.
        raise PictureError("it is damaged in its archive.", "Copy or download the archive again.") from error


class _Slices:
    """An open file that several threads read pieces of. It closes when the last piece is dropped."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self._lock = file, threading.Lock()
        weakref.finalize(self, file.close)

    def read(self, start: int, size: int) -> bytes:
        try:
            with self._lock:
                self.file.seek(start)
                return self.file.read(size)
        except OSError as error:
            raise PictureError(f"its archive cannot be read: {error.strerror}.") from error


def _in_tar(path: str) -> _Members:
    """A compressed one can be read only from its start, so its files are copied into one unnamed temporary file."""
    own, copies = _Slices(Path(path).open("rb")), _Slices(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
    limits, files, links = _Limits(path), dict[str, Member](), dict[str, str]()
    with tarfile.open(fileobj=own.file, encoding="utf-8") as archive:
        for member in archive:
            limits.count(member.size)
            name = posixpath.normpath(member.name)
            if member.isdir():
                yield name, None
            elif member.issym() or member.islnk():
                start = posixpath.dirname(name) if member.issym() else ""
                links[name] = posixpath.normpath(posixpath.join(start, member.linkname))
            elif member.isfile():
                where, at = own, member.offset_data
                if (archive.fileobj is not own.file or member.issparse()) and member.size <= MAX_MEMBER_BYTES:
                    where, at = copies, _copy(archive, member, copies.file, path)
                files[name] = Member(member.size, partial(where.read, at, member.size))
    yield from files.items()
    yield from ((name, files.get(target, Member(0, _leads_out))) for name, target in links.items())


def _copy(archive: tarfile.TarFile, member: tarfile.TarInfo, copies: IO[bytes], path: str) -> int:
    source, start = archive.extractfile(member), copies.tell()
    assert source
    while piece := source.read(shutil.COPY_BUFSIZE):  # type: ignore[attr-defined]
        try:
            while piece:
                piece = piece[copies.write(piece) :]
        except OSError as error:
            cause = f"{printable(path)} cannot be unpacked under {tempfile.gettempdir()}: {error.strerror}."
            raise DataError(cause, "Set TMPDIR to a disk with more room.") from error
    return start


def _too_large() -> bytes:
    raise PictureError(f"it is larger than {MAX_MEMBER_BYTES // 10**6} MB.", "Unpack the archive first.")


def _leads_out() -> bytes:
    raise PictureError("it is a link to no file of its archive.", "Pack the file itself.")

"""Files that survive a power cut, and reads that an untrusted folder cannot lead astray."""

import errno
import os
import secrets
import stat
import sys
import time
from collections.abc import Callable
from io import BufferedReader
from pathlib import Path

_PAUSES = [0.002 * 2**attempt for attempt in range(11)]  # Four seconds in all.
_UNSUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY)


class OddFileError(OSError):
    """Something else stands where a plain file or folder belongs."""


def check_plain(path: Path, *, folder: bool = False) -> None:
    """A link could lead out of the bank, and a pipe or a device could keep a reader waiting for ever."""
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if not (stat.S_ISDIR if folder else stat.S_ISREG)(mode):
        cause = "it is a symbolic link" if stat.S_ISLNK(mode) else f"it is not a plain {'folder' if folder else 'file'}"
        raise OddFileError(errno.EINVAL, cause, os.fspath(path))


def open_plain(file: Path) -> BufferedReader:
    # The flags hold even if the file is swapped after the check. Windows has neither.
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    _patiently(lambda: check_plain(file))
    return _patiently(lambda: open(file, "rb", opener=lambda path, usual: os.open(path, usual | flags)))


def write(file: Path, content: bytes) -> None:
    """The file is afterwards the old one or the new one. Its new name is safe only after `sync_folder`."""
    aside = file.with_suffix(".tmp")
    remove(aside)
    with aside.open("xb") as stream:
        stream.write(content)
        stream.flush()
        _sync(stream.fileno())
    _patiently(lambda: aside.replace(file))


def try_folder(folder: Path) -> None:
    """Raise `OSError` unless a file can be made in `folder`, or in the nearest one above it that exists."""
    # Not `tempfile`: where Windows denies access, it tries two billion other names.
    probe = next((path for path in (folder, *folder.parents) if path.exists()), folder) / f".{secrets.token_hex(8)}"
    probe.touch(exist_ok=False)
    probe.unlink()


def remove(file: Path) -> None:
    _patiently(lambda: file.unlink(missing_ok=True))


def make_folder(folder: Path) -> None:
    """Each folder that is made is an entry in its parent, which a power cut could lose with all that is in it."""
    if not folder.is_dir():
        if folder.parent != folder:
            make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_folder(folder.parent)


def sync_folder(folder: Path) -> None:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # Windows opens no folder, and elsewhere one may be writable but not readable.
        return
    try:
        _sync(descriptor)
    except OSError as error:
        if error.errno not in _UNSUPPORTED:  # Some network file systems sync only files.
            raise
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # There, fsync leaves the data in the drive's own cache.
            return
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
    os.fsync(descriptor)


def _patiently[T](act: Callable[[], T]) -> T:
    """Windows refuses to replace or delete a file that a reader or a virus scanner has open, and to open it meanwhile.

    NFS may still know a name by the file that another machine has just replaced.
    """
    for pause in _PAUSES:
        try:
            return act()
        except OSError as error:
            if error.errno != errno.ESTALE and not (sys.platform == "win32" and error.errno == errno.EACCES):
                raise
        time.sleep(pause)
    return act()

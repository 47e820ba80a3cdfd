"""An uploaded folder on disk, under names of our own, so that the library can read it as it reads any folder.

No text of the client's reaches the file system. Each name becomes a number, and the numbers keep what the library goes
by: the natural order of frames, and which input has the same name as which target.
"""

import re
from collections import Counter
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

from natsort import natsorted, ns

from expertgate.errors import DataError, NoLabelsError
from expertgate.inputs import Examples
from expertgate.inputs.folders import read_folder
from expertgate.inputs.hints import Hints
from expertgate.inputs.names import class_name, has_picture_suffix, has_video_suffix
from expertgate.inputs.splits import USUAL
from expertgate.inputs.trees import Member, Tree
from expertgate.inputs.walking import is_clutter
from expertgate.server import limits
from expertgate.server.bodies import Write

type _Parts = tuple[str, ...]

MEANINGFUL = (*chain.from_iterable(USUAL.values()), "input", "inputs", "target", "targets")
"""The names of folders that say something about what is in them."""


class Staged:
    """`title` stands for the folder itself in messages."""

    def __init__(self, title: str) -> None:
        self._temporary = TemporaryDirectory(prefix="expertgate-")
        self.folder = Path(self._temporary.name, "data")
        self._received: dict[_Parts, Path] = {}
        self._theirs: dict[Path, _Parts] = {self.folder: ()}
        self._title = title

    def close(self) -> None:
        self._temporary.cleanup()

    def receive(self, name: str) -> Write:
        """Where the bytes go of the file that has this path within the folder. Raises `DataError`."""
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if not parts or any(map(is_clutter, parts)):
            return lambda data: None
        if len(parts) > limits.DEPTH + 1:
            raise DataError(f"{name} is more than {limits.DEPTH} folders deep.", "Move it up.")
        if parts in self._received:
            raise DataError(f"{name} was sent twice.", "Name each file by its path within the folder.")
        file = self._received[parts] = self.folder.with_name(str(len(self._received)))
        file.touch()
        return partial(_append, file)

    def arrange(self) -> None:
        """Move the files into their folders. Their order is known only once all of them have come."""
        # Each entry is a folder's path or a file's, and whether it is a file's.
        entries = {(parts[:n], n == len(parts)) for parts in self._received for n in range(1, len(parts) + 1)}
        numbers, wanted = dict[str, str](), dict[tuple[_Parts, bool], tuple[str, str]]()
        for parts, is_file in natsorted(sorted(entries), key=lambda entry: entry[0][-1], alg=ns.IGNORECASE):
            stem, suffix = _split(class_name(parts[-1]).casefold(), is_file)
            number = numbers.setdefault(stem, f"{len(numbers):07}")
            wanted[parts, is_file] = stem if stem in MEANINGFUL and not is_file else number, suffix
        sharing = Counter((parts[:-1], name) for (parts, _), name in wanted.items())
        variants, folders = dict[tuple[str, bool], int](), dict[_Parts, Path]({(): self.folder})
        self.folder.mkdir()
        for parts, is_file in sorted(entries):
            stem, suffix = wanted[parts, is_file]
            if sharing[parts[:-1], (stem, suffix)] > 1:  # Such as Cat and cat, side by side.
                stem += f"-{variants.setdefault((parts[-1], is_file), len(variants))}"
            self._theirs[path := folders[parts[:-1]] / (stem + suffix)] = parts
            if is_file:
                self._received[parts] = self._received[parts].rename(path)
            else:
                folders[parts] = path
                path.mkdir()

    def labelled(self, known: tuple[str, ...] = ()) -> Examples:
        """The examples under the client's own names, which a table in the folder goes by. Raises `DataError`."""
        tree = Tree(self._title)
        for parts, file in self._received.items():
            tree.add(parts, Member(0, str(file)))
        try:
            return read_folder(self._title, labelled=True, split="train", files=tree.files, hints=Hints(known=known))
        except NoLabelsError as error:  # The library's other ways out are not a client's.
            raise DataError(error.cause, "Put each class's pictures in a folder of its own.") from error

    def translate(self, message: str) -> str:
        """With the client's names in place of ours."""

        def theirs(match: re.Match[str]) -> str:
            return "/".join((self._title, *self._theirs.get(Path(match[0]), ())))

        return re.sub(rf"{re.escape(str(self.folder))}([/\\][\w-]+(\.\w+)?)*", theirs, message)


def _split(name: str, is_file: bool) -> tuple[str, str]:
    """An extension is kept only if it is on one of the library's lists."""
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension) if is_file and (has_picture_suffix(name) or has_video_suffix(name)) else (name, "")


def _append(file: Path, data: bytes) -> None:
    with file.open("ab") as stream:
        stream.write(data)

"""An uploaded folder, which the library reads as it reads any other.

No text of the client's reaches the file system. Readers see the client's names through a tree, as in an archive. On the
disk each name is a number, and the numbers keep the natural order, for readers that must open files themselves.
"""

import io
import re
import secrets
from collections import Counter
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from natsort import natsorted, ns
from PIL import Image
from pydantic import BaseModel

from expertgate.errors import DataError
from expertgate.inputs.names import class_name, has_picture_suffix, has_video_suffix
from expertgate.inputs.splits import USUAL
from expertgate.inputs.trees import Member, Tree
from expertgate.inputs.walking import Mounted, is_clutter
from expertgate.server import limits
from expertgate.server.bodies import Write
from expertgate.server.scratch import Scratch

type _Parts = tuple[str, ...]

MEANINGFUL = (*chain.from_iterable(USUAL.values()), "input", "inputs", "target", "targets")
"""The names of folders that say something about what is in them."""


class Staged:
    """`title` stands for the folder itself in messages."""

    def __init__(self, title: str = "") -> None:
        self._scratch = Scratch()
        self.folder = self._scratch.path / "data"
        self.files: dict[str, Path] = {}
        """By the names that they were sent under, and in that order."""
        self._received: dict[_Parts, Path] = {}
        self._folders: set[_Parts] = set()
        self._theirs: dict[Path, _Parts] = {self.folder: ()}
        self._title = title
        self._ours = re.compile(rf"{re.escape(str(self._scratch.path))}[/\\](?:data|\d+)(?:[/\\][\w-]+(?:\.\w+)?)*")

    def close(self) -> None:
        self._scratch.close()

    def receive(self, name: str) -> Write:
        """Where the bytes go of the file that has this path within the folder. Raises `DataError`.

        A name that ends in a slash is a folder's, which may be empty.
        """
        parts = _parts(name)
        if not parts or any(map(is_clutter, parts)):
            return lambda data: None
        if len(parts) > limits.DEPTH + 1:
            raise DataError(f"{name} is more than {limits.DEPTH} folders deep.", "Move it up.")
        if name.endswith("/"):
            self._folders.add(parts)
            return lambda data: None
        if parts in self._received:
            raise DataError(f"{name} was sent twice.", "Name each file by its path within the folder.")
        file = self.files[name] = self._received[parts] = self.folder.with_name(str(len(self._received)))
        self._theirs[file] = parts
        file.touch()
        return partial(_append, file)

    def mount(self, wanted: set[str] | None = None) -> Mounted:
        """The folder, once all of it has come. An empty file that is then read has its name put into `wanted`."""
        self._arrange()
        tree = Tree(path := Mounted(self.folder))
        for parts in self._folders:
            tree.add(parts, None)
        for name in self.files:
            file = self.files[name] = self._received[parts := _parts(name)]
            source = str(file) if wanted is None or file.stat().st_size else partial(_stand_in, name, wanted)
            tree.add(parts, Member(0, source))
        path.files = tree.files
        return path

    def translate[Model: BaseModel](self, model: Model) -> Model:
        """With the client's names in place of ours, in all of its text."""
        return model.model_validate(self._translated(model.model_dump(mode="json")))

    def _translated(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._translated(one) for key, one in value.items()}
        if isinstance(value, list):
            return [*map(self._translated, value)]
        return self._ours.sub(self._their_name, value) if isinstance(value, str) else value

    def _their_name(self, match: re.Match[str]) -> str:
        if (parts := self._theirs.get(Path(match[0]))) is None:
            return self._title + match[0].removeprefix(str(self.folder))  # It is a path in the tree.
        return "/".join(filter(None, (self._title, *parts)))

    def _arrange(self) -> None:
        """Move the files into their folders. Their order is known only once all of them have come."""
        # Each entry is a folder's path or a file's, and whether it is a file's.
        entries = {(parts[:n], n == len(parts)) for parts in self._received for n in range(1, len(parts) + 1)}
        numbers, wanted = dict[str, str](), dict[tuple[_Parts, bool], tuple[str, str]]()
        start = secrets.randbelow(10**9)  # So that no number is also a name of the client's.
        for parts, is_file in natsorted(sorted(entries), key=lambda entry: entry[0][-1], alg=ns.IGNORECASE):
            stem, suffix = _split(class_name(parts[-1]).casefold(), is_file)
            number = numbers.setdefault(stem, f"{start:09}{len(numbers):07}")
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


def _parts(name: str) -> _Parts:
    return tuple(part for part in name.split("/") if part not in ("", "."))


def _split(name: str, is_file: bool) -> tuple[str, str]:
    """An extension is kept only if it is on one of the library's lists."""
    stem, dot, extension = name.rpartition(".")
    return (stem, dot + extension) if is_file and (has_picture_suffix(name) or has_video_suffix(name)) else (name, "")


def _append(file: Path, data: bytes) -> None:
    with file.open("ab") as stream:
        stream.write(data)


def _stand_in(name: str, wanted: set[str]) -> bytes:
    """A picture lets the reader go on, and so name all that it wants at once."""
    wanted.add(name)
    return _blank() if has_picture_suffix(name) else b""


@cache
def _blank() -> bytes:
    Image.new("RGB", (16, 16)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()

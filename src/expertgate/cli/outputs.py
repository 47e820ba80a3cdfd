"""Files that `predict` makes. Nothing that exists is ever written over."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from expertgate.errors import DataError
from expertgate.store.files import new_file

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST_STEM = 220  # Bytes. Most file systems allow a name 255.


class Outputs:
    """Writes under `folder`, if there is one, keeping each input's place within the folder that it was found in."""

    def __init__(self, folder: Path | None, inputs: Sequence[str]) -> None:
        self._folder = folder
        self._roots = [Path(given) for given in inputs if Path(given).is_dir()]
        self._written = set[Path]()
        # By each input's own spelling: the output folder where a walk would come upon it, and what is named in it.
        self._met, self._named = set[Path](), set[Path]()
        for given in inputs if folder else ():
            own, real = (Path(os.path.realpath(path)) for path in (str(folder), given))
            if real.is_relative_to(own):
                self._named.add(Path(given))
            elif own.is_relative_to(real):
                self._met.add(given / own.relative_to(real))

    def is_output(self, source: str) -> bool:
        """A folder that is being read may hold the output folder. What is in that counts only if it was named."""
        way = {Path(source), *Path(source).parents}
        if way & self._met and not way & self._named:
            return True
        return bool(self._written) and Path(source).resolve() in self._written

    def write(self, source: str, output: Image | tuple[Image, ...]) -> str | None:
        """A picture becomes a file, and frames a folder of files."""
        if self._folder is None:
            return None
        path = Path(source)
        within = next((path.parent.relative_to(root) for root in self._roots if root in path.parents), Path())
        folder = self._folder / Path(*(part for part in within.parts if part != ".."))
        stem = shorten(path.resolve().name if path.is_dir() else path.stem)
        names = numbered(stem, "" if isinstance(output, tuple) else ".png")
        made = claim(folder, names, lambda path: _make(path, output), "--out")
        self._written.add(made.resolve())
        return str(made)


def claim(folder: Path, names: Iterable[str], make: Callable[[Path], None], option: str) -> Path:
    """The first of `names` in `folder` for which `make` does not raise `FileExistsError`."""
    with writing(folder, option):
        folder.mkdir(parents=True, exist_ok=True)
        for name in names:
            with suppress(FileExistsError):
                make(folder / name)
                break
    return folder / name


def numbered(stem: str, suffix: str) -> Iterator[str]:
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in count(2))


def shorten(name: str, most: int = _LONGEST_STEM) -> str:
    encoded = os.fsencode(name)
    return name if len(encoded) <= most else encoded[:most].decode(errors="ignore")


@contextmanager
def writing(path: Path, option: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"cannot write to {path}: {error.strerror}. Choose another {option}.") from error


def _make(path: Path, output: Image | tuple[Image, ...]) -> None:
    if isinstance(output, tuple):
        path.mkdir()
        for number, frame in enumerate(output, start=1):
            _make(path / f"{number}.png", frame)
    else:
        with new_file(path) as stream:
            output.save(stream, "PNG", compress_level=1)

"""Files and folders that `predict` makes. Nothing that exists is ever written over."""

import hashlib
import ntpath
import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from expertgate.errors import DataError
from expertgate.results.answers import Output
from expertgate.store.whole import drafting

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

    def write(self, source: str, output: Output) -> str | None:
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
        raise DataError(f"cannot write to {path}: {error.strerror}.", f"Choose another {option}.") from error


def _make(path: Path, output: Output) -> None:
    with drafting(path) as draft:
        if isinstance(output, tuple):
            draft.mkdir()
            for number, frame in enumerate(output, start=1):
                frame.save(draft / f"{number}.png", "PNG", compress_level=1)
        else:
            output.save(draft, "PNG", compress_level=1)


_LONGEST = 80  # Bytes. Two of these and a file's name must fit in the 260 characters of a Windows path.
# The tilde is left to the names that are changed here, and to the short names that Windows makes up.
_FORBIDDEN = '<>:"/\\|?*~'


class FolderNames:
    """Gives each name a folder of its own, beside those of its `siblings` and the folder `taken`."""

    def __init__(self, siblings: Iterable[str], taken: str | None = None) -> None:
        self._taken = taken
        self._spellings = defaultdict[str, set[str]](set)
        for name in siblings:
            self._spellings[_folded(name)].add(name)

    def __call__(self, name: str) -> str:
        """The name itself where that is safe. Otherwise the nearest safe name, marked with a digest of the real one."""
        legal = "".join("_" if one in _FORBIDDEN or unicodedata.category(one)[0] == "C" else one for one in name)
        safe = shorten(legal, _LONGEST).strip(". ") or "_"
        safe = f"_{safe}" if ntpath.isreserved(safe) else safe
        spellings = self._spellings[_folded(name)]
        spellings.add(name)  # A task may be learned while pictures are being sorted.
        if safe == name and len(spellings) == 1 and _folded(name) != self._taken:
            return name
        return f"{safe}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


def _folded(name: str) -> str:
    """Equal for names that some file system takes for one. Windows compares capitals, and macOS folds case."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())

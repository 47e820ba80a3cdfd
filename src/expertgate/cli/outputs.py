"""Restored pictures and forecasts on disk. Nothing that exists is ever written over."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from expertgate.errors import DataError

if TYPE_CHECKING:
    from PIL.Image import Image

_LONGEST_STEM = 230  # Bytes. Most file systems allow a name 255.


class Outputs:
    """Writes under `folder`, if there is one, keeping each input's place within the folder that it was found in."""

    def __init__(self, folder: Path | None, inputs: Sequence[str]) -> None:
        self._folder = folder
        self._roots = [Path(given) for given in inputs if Path(given).is_dir()]
        self._written = set[Path]()

    def wrote(self, source: str) -> bool:
        """A folder that is being read may hold the output folder."""
        return bool(self._written) and Path(source).resolve() in self._written

    def write(self, source: str, output: "Image | tuple[Image, ...]") -> str | None:
        """A picture becomes a file, and frames a folder of files."""
        if self._folder is None:
            return None
        path = Path(source)
        within = next((path.parent.relative_to(root) for root in self._roots if root in path.parents), Path())
        folder = self._folder / Path(*(part for part in within.parts if part != ".."))
        name = path.resolve().name if path.is_dir() else path.stem
        stem = name.encode()[:_LONGEST_STEM].decode(errors="ignore")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for number in count(1):
                with suppress(FileExistsError):
                    made = _make(folder, f"{stem}-{number}" if number > 1 else stem, output)
                    break
        except OSError as error:
            raise DataError(f"cannot write in {folder}: {error.strerror}. Choose another --out.") from error
        self._written.add(made.resolve())
        return str(made)


def _make(folder: Path, stem: str, output: "Image | tuple[Image, ...]") -> Path:
    if isinstance(output, tuple):
        (made := folder / stem).mkdir()
        for number, frame in enumerate(output, start=1):
            _make(made, str(number), frame)
    else:
        with (made := folder / f"{stem}.png").open("xb") as stream:
            output.save(stream, "PNG", compress_level=1)
    return made

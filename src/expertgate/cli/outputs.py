"""Restored pictures on disk. Nothing that exists is ever written over."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from expertgate.errors import DataError

if TYPE_CHECKING:
    from PIL import Image

_LONGEST_STEM = 230  # Bytes. Most file systems allow a name 255.


class Outputs:
    """Writes under `folder`, keeping each picture's place within the folder that it was found in."""

    def __init__(self, folder: Path, inputs: Sequence[str]) -> None:
        self._folder = folder
        self._roots = [Path(given) for given in inputs if Path(given).is_dir()]
        self._written = set[Path]()

    def wrote(self, source: str) -> bool:
        """A folder that is being read may hold the output folder."""
        return Path(source).resolve() in self._written

    def write(self, source: str, picture: "Image.Image") -> str:
        path = Path(source)
        within = next((path.parent.relative_to(root) for root in self._roots if path.is_relative_to(root)), Path())
        folder = self._folder / Path(*(part for part in within.parts if part != ".."))
        stem = path.stem.encode()[:_LONGEST_STEM].decode(errors="ignore")
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for number in count(1):
                file = folder / f"{stem}{f'-{number}' if number > 1 else ''}.png"
                with suppress(FileExistsError), file.open("xb") as stream:
                    picture.save(stream, "PNG", compress_level=1)
                    break
        except OSError as error:
            raise DataError(f"cannot write in {folder}: {error.strerror}. Choose another --out.") from error
        self._written.add(file.resolve())
        return str(file)

"""Names of tasks and classes as names of folders, alike on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from expertgate.cli.outputs import shorten

_LONGEST = 80  # Bytes. Two of these and a file's name must fit in the 260 characters of a Windows path.
# The tilde is left to the names that are changed here, and to the short names that Windows makes up.
_FORBIDDEN = '<>:"/\\|?*~'
_DEVICE = re.compile(r"(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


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
        safe = f"_{safe}" if _DEVICE.match(safe) else safe
        spellings = self._spellings[_folded(name)]
        spellings.add(name)  # A task may be learned while pictures are being sorted.
        if safe == name and len(spellings) == 1 and _folded(name) != self._taken:
            return name
        return f"{safe}~{hashlib.sha256(name.encode(errors='surrogatepass')).hexdigest()[:8]}"


def _folded(name: str) -> str:
    """Equal for names that some file system takes for one. Windows compares capitals, and macOS folds case."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())

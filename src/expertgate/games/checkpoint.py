"""An unfinished expert's weights, kept outside the bank so that training can go on after an interruption."""

import hashlib
from contextlib import suppress
from pathlib import Path

from expertgate.extras import require
from expertgate.state import State, pack, unpack


class Checkpoint:
    def __init__(self, *settings: object) -> None:
        """Only a run with the same `settings` finds it."""
        name = hashlib.sha256(repr(settings).encode()).hexdigest()
        self._file: Path = (
            require("platformdirs", "play").user_cache_path("expertgate") / "unfinished" / f"{name}.safetensors"
        )

    def load(self) -> State:
        return unpack(self._file.read_bytes()) if self._file.exists() else {}

    def save(self, state: State) -> None:
        with suppress(OSError):  # A cache that cannot be written is no reason to stop training.
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.with_suffix(".tmp").write_bytes(pack(state))
            self._file.with_suffix(".tmp").replace(self._file)

    def clear(self) -> None:
        with suppress(OSError):
            self._file.unlink()

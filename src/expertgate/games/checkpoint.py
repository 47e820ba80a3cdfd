"""An unfinished expert's weights, kept outside the bank so that training can go on after an interruption."""

import hashlib
from contextlib import suppress
from pathlib import Path

from safetensors import SafetensorError

from expertgate.state import State, pack, unpack
from expertgate.store.files import write
from expertgate.store.unfinished import discard_unfinished, unfinished_stem


class Checkpoint:
    def __init__(self, bank: Path, task: str, *settings: object) -> None:
        """Only a run with the same `settings` finds it."""
        self._bank, self._task = bank, task
        name = hashlib.sha256(repr(settings).encode()).hexdigest()[:32]
        self._file = Path(f"{unfinished_stem(bank, task)}-{name}.safetensors")

    def load(self) -> State:
        try:
            return unpack(self._file.read_bytes())
        except OSError, SafetensorError:  # A lost or damaged checkpoint costs only the time to train again.
            return {}

    def save(self, state: State) -> None:
        with suppress(OSError):  # A cache that cannot be written is no reason to stop training.
            self._file.parent.mkdir(parents=True, exist_ok=True)
            write(self._file, pack(state))

    def clear(self) -> None:
        """Delete it, and those that runs with other settings left for the task."""
        discard_unfinished(self._bank, self._task)

"""An unfinished expert's weights, kept outside the bank so that training can go on after an interruption."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError

from expertgate.runtime.state import State, pack, unpack
from expertgate.store.files import write
from expertgate.store.forgetting import unfinished_stem


@dataclass(frozen=True)
class Checkpoint:
    """Only a run with the same `settings` finds what was saved."""

    bank: Path
    task: str
    settings: tuple[object, ...] = ()

    def load(self) -> State:
        with suppress(OSError, RuntimeError, SafetensorError):  # A lost or damaged one costs only the time to train.
            return unpack(self._file().read_bytes())
        return {}

    def save(self, state: State) -> None:
        with suppress(OSError, RuntimeError):  # A cache that cannot be found or written is no reason to stop training.
            self._file().parent.mkdir(parents=True, exist_ok=True)
            write(self._file(), pack(state))

    def _file(self) -> Path:
        name = hashlib.sha256(repr(self.settings).encode()).hexdigest()[:32]
        return Path(f"{unfinished_stem(self.bank, self.task)}-{name}.safetensors")

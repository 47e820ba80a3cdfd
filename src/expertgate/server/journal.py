"""How a bank's last run ended, for the next server on that bank.

Each task's share lies with its unfinished training, outside the bank, so that forgetting the task deletes it too. It
names no picture and no other task.
"""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from expertgate.server.schemas import Learning
from expertgate.store.files import remove, write
from expertgate.store.forgetting import unfinished_stem

_CUT_OFF = "the server stopped before learning had ended. No task is half learned: see the history, and send it again."
_FAILED = "it failed before the server was started again. Send it again to see why."


class Journal:
    """A cache that cannot be found or written is no reason to stop learning."""

    def __init__(self, bank: Path) -> None:
        self._bank = bank

    def write(self, run: Learning) -> None:
        with suppress(OSError, RuntimeError):
            earlier = set(self._files())
            for number, task in enumerate(dict.fromkeys([run.task, *(step.task for step in run.steps)])):
                share = Learning(id=run.id, task=task, state=run.state, done=number)
                share = share.model_copy(update={"steps": [step for step in run.steps if step.task == task]})
                file = Path(f"{unfinished_stem(self._bank, task)}{self._ending()}")
                file.parent.mkdir(parents=True, exist_ok=True)
                write(file, share.model_dump_json().encode())
                earlier.discard(file)
            for file in earlier:
                remove(file)

    def read(self) -> Learning | None:
        with suppress(OSError, RuntimeError, ValidationError):
            if shares := [Learning.model_validate_json(file.read_bytes()) for file in self._files()]:
                first, *_ = shares = sorted(shares, key=lambda share: share.done)
                error = {"running": _CUT_OFF, "failed": _FAILED}.get(first.state)
                steps = [step for share in shares for step in share.steps]
                state = "failed" if error else first.state
                return Learning(id=first.id, task=first.task, state=state, error=error, steps=steps)
        return None

    def _files(self) -> list[Path]:
        return [*unfinished_stem(self._bank, "").parent.glob(f"*{self._ending()}")]

    def _ending(self) -> str:
        return f"-{unfinished_stem(self._bank, '').name}.json"

"""Learning in the background, one task at a time."""

import logging
from collections.abc import Callable
from copy import replace
from threading import Event, Thread
from typing import Any

from expertgate.bank import Bank
from expertgate.errors import ExpertGateError
from expertgate.kinds import load_kind
from expertgate.results.answers import Skipped
from expertgate.results.tasks import Learned
from expertgate.server.failures import for_clients
from expertgate.server.schemas import Learning
from expertgate.server.staging import Staged
from expertgate.store.folder import afresh
from expertgate.store.manifest import task_name

logger = logging.getLogger(__name__)


class _Stopped(Exception):
    pass


class Teacher:
    """Each task is learned by a `Bank` of its own, so the one that answers shares no lock or network with it."""

    def __init__(self, open_bank: Callable[..., Bank]) -> None:
        self._open_bank = open_bank
        self._thread: Thread | None = None
        self._stop = Event()
        self.latest: Learning | None = None

    def expect(self, task: str) -> None:
        """Count as busy while the task's folder arrives."""
        self._stop.clear()
        self.latest = Learning(task=task, stage="receiving")

    def abandon(self, task: str, error: str | None) -> None:
        """The folder was refused or, with no `error`, its sender left. Whoever follows the progress must hear so."""
        self.latest = Learning(task=task, state="failed" if error else "stopped", error=error)

    def start(self, task: str, staged: Staged, **options: Any) -> None:
        """`staged` is deleted afterwards."""
        self._thread = Thread(target=self._run, args=(task, staged, options), name="expertgate-learning")
        self._thread.start()

    def stop(self) -> None:
        """It stops at its next report of progress, and the bank stays as it was."""
        self._stop.set()

    @property
    def stopping(self) -> bool:
        return self._stop.is_set()

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join()

    def _run(self, task: str, staged: Staged, options: dict[str, Any]) -> None:
        try:
            ended = Learning(task=task, state="learned", learned=self._learn(task, staged, options))
        except _Stopped:
            ended = Learning(task=task, state="stopped")
        except ExpertGateError as error:
            ended = Learning(task=task, state="failed", error=staged.translate(for_clients(error)))
        except Exception:
            logger.exception("learning %r failed", task)
            ended = Learning(task=task, state="failed", error="learning failed unexpectedly. See the server's log.")
        try:
            staged.close()
        finally:
            self.latest = ended

    def _learn(self, task: str, staged: Staged, options: dict[str, Any]) -> Learned:
        def report(stage: str, done: int, total: int | None) -> None:
            if self._stop.is_set():
                raise _Stopped
            self.latest = Learning(task=task, stage=stage, done=done, total=total)

        report("loading", 0, None)
        staged.arrange()
        earlier = self._open_bank().tasks() if options.get("add") else []
        known = next((one.classes for one in earlier if one.name == task_name(task)), ())
        data = staged.labelled(known) if load_kind(options["kind"]).reader.labelled else staged.folder
        learned = afresh(lambda: self._open_bank(progress=report).learn(task, data, **options))
        skipped = (Skipped(*map(staged.translate, (one.input, one.reason))) for one in learned.skipped)
        suspects = tuple(replace(one, input=staged.translate(one.input)) for one in learned.suspects)
        return replace(learned, origin=staged.translate(learned.origin), skipped=tuple(skipped), suspects=suspects)

"""Learning in the background, one run at a time."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from pathlib import Path
from threading import RLock, Thread
from typing import Any

from fastapi import HTTPException, Request
from starlette.exceptions import HTTPException as AnyHTTPException

from expertgate.bank import Bank
from expertgate.errors import ConflictError, ExpertGateError
from expertgate.server import scratch
from expertgate.server.journal import Journal
from expertgate.server.receiving import check_multipart, receive, worded
from expertgate.server.schemas import Learning, Step
from expertgate.server.staging import Staged

logger = logging.getLogger(__name__)

type Work = Callable[[Run, Bank, Staged], dict[str, Any]]
"""It changes the bank, and gives the fields of `Learning` that say what it learned."""

LOADING, STORING = "loading", "storing"


class _Stopped(Exception):
    pass


class Run:
    """One upload, from its first byte to its outcome."""

    def __init__(self, task: str, journal: Journal) -> None:
        self.now = Learning(id=secrets.token_hex(8), task=task, stage="receiving")
        self.staged: Staged | None = None
        self.steps: list[Step] = []
        self._journal, self._lock = journal, RLock()
        journal.write(self.now)

    @property
    def is_stopped(self) -> bool:
        return self.now.stopping or self.now.state != "running"

    def report(self, stage: str, done: int = 0, total: int | None = None) -> None:
        """The library reports just before it commits, so a run that was stopped earlier changes nothing."""
        with self._lock:
            if self.is_stopped:
                raise _Stopped
            self.now = self.now.model_copy(update={"stage": stage, "done": done, "total": total})

    def rename(self, task: str) -> None:
        with self._lock:
            self.now = self.now.model_copy(update={"task": task})
            self._journal.write(self.now)

    def note(self, bank: Bank, task: str) -> None:
        """The task has just been changed."""
        self.steps.append(_last_step(bank, task))

    def take_back(self, bank: Bank) -> None:
        while self.steps:
            if (step := self.steps[-1]) != _last_step(bank, step.task):
                cause = f"another writer changed {step.task!r}, so what it had learned could not be taken back."
                raise ConflictError(cause, "See its history.")
            (bank.undo if step.time else bank.forget)(step.task)
            self.steps.pop()

    def stop(self) -> None:
        with self._lock:
            if self.now.state != "running":
                return
            self.now = self.now.model_copy(update={"stopping": True})
            # A download reports nothing, and may hang. Its thread is left to find out that it was stopped.
            if self.now.stage == LOADING and not self.steps:
                self.end(state="stopped")

    def end(self, **outcome: Any) -> None:
        with self._lock:
            if self.now.state == "running":
                ended = Learning(id=self.now.id, task=self.now.task, steps=self.steps, **outcome)
                if self.staged:
                    ended = self.staged.translate(ended)
                    self.staged.close()
                self._journal.write(ended)
                self.now = ended


def _last_step(bank: Bank, task: str) -> Step:
    change, time = next(((one.change, one.time) for one in bank.history(task)), ("learn", None))
    return Step(task=task, change=change, time=time)


class Teacher:
    """Each run has a `Bank` of its own, so the one that answers shares no lock or network with it."""

    def __init__(self, open_bank: Callable[..., Bank], path: Path) -> None:
        self._open_bank, self._path, self._journal = open_bank, path, Journal(path)
        self._run: Run | None = None
        self._thread: Thread | None = None
        self._before = self._journal.read()
        scratch.sweep()

    @property
    def latest(self) -> Learning | None:
        return self._run.now if self._run else self._before

    def _check_free(self) -> None:
        if (now := self.latest) and now.state == "running":
            what = repr(now.task) if now.task else "a review"
            raise HTTPException(409, f"{what} is being learned. Wait for it, or stop it.")

    async def teach(self, request: Request, task: str, prepare: Callable[[Run, Staged], Work]) -> Learning:
        """Take the upload, and start on it. `prepare` may still refuse it."""
        check_multipart(request)
        self._check_free()
        run = self._run = Run(task, self._journal)
        try:
            run.staged = await receive(request, task, lambda: run.is_stopped)
            work = await asyncio.to_thread(prepare, run, run.staged)
        except BaseException as error:  # Whoever follows the progress must hear of it.
            refusal = error.detail if isinstance(error, AnyHTTPException) and not run.is_stopped else None
            run.end(state="failed" if refusal else "stopped", error=refusal)
            raise
        self._thread = Thread(target=self._work, args=(run, run.staged, work), name="expertgate-learning", daemon=True)
        self._thread.start()
        return run.now

    def stop(self) -> None:
        """It stops at its next report of progress, and the bank stays as it was."""
        if self._run:
            self._run.stop()

    def close(self) -> None:
        self.stop()
        if self._thread and self._run and self._run.now.state == "running":
            self._thread.join()

    def _work(self, run: Run, staged: Staged, work: Work) -> None:
        try:
            run.end(state="learned", **self._whole(run, staged, work))
        except _Stopped:
            run.end(state="stopped")
        except ExpertGateError as error:
            run.end(state="failed", **worded(error, staged, self._path).model_dump(include={"error", "on_page"}))
        except Exception:
            logger.exception("learning %r failed", run.now.task)
            run.end(state="failed", error="learning failed unexpectedly. See the server's log.")

    def _whole(self, run: Run, staged: Staged, work: Work) -> dict[str, Any]:
        """All of the work or none of it, even if it takes several steps or is stopped in its last."""
        run.report("reading")
        bank = self._open_bank(progress=run.report)
        try:
            found = work(run, bank, staged)
            run.report(STORING)
            return found
        except Exception:
            run.take_back(bank)
            raise

"""The one thread that answers. It takes whatever has gathered while it was busy, so a lone request never waits."""

import io
from base64 import b64encode
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Condition
from time import monotonic
from typing import NamedTuple

import msgspec

from expertgate.bank import Bank
from expertgate.engine.question import Question
from expertgate.errors import ConflictError
from expertgate.inputs.batches import BATCH
from expertgate.inputs.items import Upload
from expertgate.kinds import load_kind
from expertgate.results.answers import Output
from expertgate.server.metrics import Metrics

# Clients that each wait for their answer would settle into two groups that take turns, often of 1 and of all the rest.
# So after a batch they get this share of its time, and no more than these seconds, to come back.
GRACE, MOST_GRACE = 0.25, 0.05


class Reply(NamedTuple):
    outcome: str
    """One of `OUTCOMES`, for the metrics."""
    json: bytes


class _Job(NamedTuple):
    uploads: Sequence[Upload]
    question: Question
    replies: Future[list[Reply]]


class Worker:
    def __init__(self, bank: Bank, metrics: Metrics) -> None:
        self._bank, self._metrics = bank, metrics
        self._waiting: list[_Job] = []
        self._arrived = Condition()
        self._crowd, self._deadline = 0, 0.0
        self._thread = ThreadPoolExecutor(1, "expertgate-answers")

    def submit(self, uploads: Sequence[Upload], question: Question) -> Future[list[Reply]]:
        job = _Job(uploads, question, Future())
        with self._arrived:
            self._waiting.append(job)
            self._arrived.notify()
        self._thread.submit(self._work)
        return job.replies

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _work(self) -> None:
        """Answer the oldest job, and those that can share its batch. There is a call for each job, so none is left."""
        jobs, size = list[_Job](), 0
        with self._arrived:
            if self._waiting:
                self._arrived.wait_for(self._has_gathered, self._deadline - monotonic())
            for job in self._waiting:
                if not jobs or (job.question == jobs[0].question and size + len(job.uploads) <= BATCH):
                    jobs.append(job)
                    size += len(job.uploads)
            self._waiting = [job for job in self._waiting if job not in jobs]
        if wanted := [job for job in jobs if job.replies.set_running_or_notify_cancel()]:
            self._settle(wanted)

    def _has_gathered(self) -> bool:
        return len(self._waiting) >= self._crowd or sum(len(job.uploads) for job in self._waiting) >= BATCH

    def _settle(self, jobs: list[_Job]) -> None:
        start = monotonic()
        try:
            replies = iter(self._answer([upload for job in jobs for upload in job.uploads], jobs[0].question))
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].replies.set_exception(error)
            else:
                # One request's trouble, such as a damaged expert, is not its neighbours'.
                for job in jobs:
                    self._settle([job])
        else:
            self._crowd = len(jobs) + len(self._waiting)
            self._deadline = monotonic() + min(GRACE * (monotonic() - start), MOST_GRACE)
            for job in jobs:
                job.replies.set_result([next(replies) for _ in job.uploads])

    def _answer(self, uploads: list[Upload], question: Question) -> list[Reply]:
        if not (kind := self._bank.kind):
            raise ConflictError("the bank has no tasks.", "Teach it one first.")
        field, replies = load_kind(kind).display.field, []
        # An iterator, since a bank of clips would take a list of pictures from several clients for one clip.
        predictions = self._bank.stream((upload.input for upload in uploads), **vars(question))
        for upload, prediction in zip(uploads, predictions, strict=True):
            found = upload.named(prediction).as_json(
                field, _data_url, question.threshold is not None, bool(question.top)
            )
            outcome = "unreadable" if prediction.error else "unknown" if prediction.task is None else "answered"
            replies.append(Reply(outcome, msgspec.json.encode(found)))
        self._metrics.answered([reply.outcome for reply in replies])
        return replies


def _data_url(output: Output) -> object:
    if isinstance(output, tuple):
        return [_data_url(frame) for frame in output]
    output.save(file := io.BytesIO(), "PNG", compress_level=1)
    return f"data:image/png;base64,{b64encode(file.getbuffer()).decode()}"

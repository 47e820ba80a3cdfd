"""The driver: it holds the bank, and hands the pictures to workers."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from copy import replace
from functools import partial
from itertools import chain
from typing import Any, Self

from expertgate.answering import Question, answer, in_batches
from expertgate.bank import Bank
from expertgate.cluster.connection import ClusterError, connect
from expertgate.cluster.jobs import Workers, dataset_of, values_of
from expertgate.cluster.lessons import read_on
from expertgate.cluster.objects import find_anywhere, is_uri, read_stored
from expertgate.cluster.parcel import Parcel
from expertgate.cluster.shards import rounds
from expertgate.encoders import Encoder
from expertgate.encoders.weights import download
from expertgate.errors import DataError
from expertgate.gaussians import Statistics
from expertgate.inputs import Examples, Item
from expertgate.kinds import PARTS
from expertgate.learning import learn
from expertgate.learning.choices import choose_kind
from expertgate.lesson import Lesson
from expertgate.progress import Progress
from expertgate.request import Request
from expertgate.results import Learned, Prediction
from expertgate.routing import Window
from expertgate.store import Manifest, Setup, afresh
from expertgate.store.manifest import Kind

_WITHOUT = "Leave out --ray (in Python, use the Bank itself)."


class Cluster:
    """A bank whose pictures are encoded and answered by Ray's workers. Use it in a `with`, which ends the connection.

    `address` is "local", "auto" or a cluster's HOST:PORT. `device` is the workers', "cpu" or "cuda": by default CUDA
    if the cluster has it. There are as many `workers` as it has GPUs or cores, unless a number is given.
    """

    def __init__(
        self, bank: Bank, address: str = "local", *, workers: int | None = None, device: str | None = None
    ) -> None:
        if device not in (None, "auto", "cpu", "cuda"):
            raise ClusterError(f"Ray gives each worker its device, so it cannot be {device!r}. Give cpu or cuda.")
        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise ClusterError(f"there cannot be {workers!r} workers. Give 1 or more.")
        self._loader, self._progress = bank._loader, bank._progress
        self._address, self._count, self._device = address, workers, device
        self._connection = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._connection.close()

    def learn(self, task: str, data: object, labels: Iterable[object] | None = None, **options: Any) -> Learned:
        """As `Bank.learn`, for the default gate and expert. `data` may also be a folder's URI, such as s3://b/birds."""
        request, bank = Request(task, **options), self._loader.store.read()
        request = replace(request, encoder=request.encoder and os.fspath(request.encoder))
        kind = choose_kind(bank.setup, request.kind, None if is_uri(data) else data)
        _check_kind(kind)
        _check_parts(bank, kind, request)
        if is_uri(data):
            if labels is not None:
                raise DataError("a folder brings its own labels. Leave out labels, or give a list of pictures.")
            data = read_stored(data, labelled=kind == "classify")
        work = partial(learn, self._loader, request, data, labels, self._progress, partial(self._read, kind))
        return afresh(work, data, labels)

    def predict(self, inputs: object, **options: Any) -> list[Prediction]:
        """As `stream`, in a list."""
        return list(self.stream(inputs, **options))

    def stream(self, inputs: object, **options: Any) -> Iterator[Prediction]:
        """As `Bank.stream`, from one version of the bank, whatever is learned meanwhile. Paths may also be URIs."""
        question, bank = Question(**options), self._loader.snapshot()
        _check_kind(bank.setup.kind)
        if question.window > 1:
            raise ClusterError(f"a window needs the inputs one after another, and workers share them out. {_WITHOUT}")
        if question.task is not None:
            bank.manifest.task(question.task)
        return self._answers(find_anywhere(inputs), question)

    def _workers(self) -> Workers:
        """Ray starts only here, so that a mistake is reported without the wait."""
        self._connection.enter_context(connect(self._address, self._count))
        return Workers.find(self._count, self._device)

    def _send(self, device: str) -> Parcel:
        bank = self._loader.snapshot()
        parts = (self._loader.store.load(part, "the bank") for part in bank.manifest.parts)
        files = chain(parts, [download(bank.setup.encoder)] if bank.setup.encoder.revision else [])
        return Parcel.send(self._loader, device, bank.setup, bank.tasks, files)

    def _answers(self, items: Iterator[Item], question: Question) -> Iterator[Prediction]:
        workers = self._workers()
        parcel = afresh(partial(self._send, workers.device))
        work = partial(_answer, parcel, question)
        self._progress("answering", done := 0, None)
        for shards in rounds(items, parcel.setup.encoder.size, workers.count):
            for predictions in values_of(workers.map(dataset_of(shards), work, encodes=True)):
                yield from predictions
                self._progress("answering", done := done + len(predictions), None)

    def _read(
        self,
        kind: Kind,
        examples: Examples,
        encoder: Encoder,
        progress: Progress,
        *,
        keep: frozenset[str],
        known: tuple[str, ...],
        prior: Statistics | None,
    ) -> Lesson:
        assert keep <= {"features"}
        workers, setup = self._workers(), Setup(kind, "gaussian", encoder.spec)
        parcel = Parcel.send(self._loader, workers.device, setup, (), [self._loader.weights(encoder.spec)()])
        return read_on(workers, parcel, examples, encoder, progress, known, prior)


def _answer(parcel: Parcel, question: Question, items: list[Item]) -> list[Prediction]:
    batches = in_batches(parcel.open(), items, lambda done: None, partial(answer, question=question, window=Window(1)))
    return list(chain.from_iterable(batches))


def _check_kind(kind: str) -> None:
    if kind not in ("classify", "route"):
        raise ClusterError(f"Ray runs classify and route banks: a {kind} bank needs more than features. {_WITHOUT}")


def _check_parts(bank: Manifest, kind: Kind, request: Request) -> None:
    usual = PARTS[kind, bank.setup.preset if bank.setup else request.preset]
    gate = bank.setup.gate if bank.setup else request.gate or usual.gate
    earlier = bank.find(request.task) if request.add else None
    expert = request.expert or (earlier.expert_type if earlier else usual.expert)
    for part, refused in (
        ("tuning", request.tune),
        (f"the {gate} gate", gate != "gaussian"),
        (f"the {expert} expert", expert not in (None, "linear")),
    ):
        if refused:
            raise ClusterError(f"{part} needs all the examples in one place, and Ray gathers statistics. {_WITHOUT}")

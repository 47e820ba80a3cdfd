"""The driver: it holds the bank, and hands the pictures to workers."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from copy import replace
from functools import partial
from itertools import chain
from typing import Any, Self

from expertgate.bank import Bank, Data, Inputs
from expertgate.cluster.collecting import collect_on
from expertgate.cluster.connection import ClusterError, connect
from expertgate.cluster.jobs import Workers, dataset_of, values_of
from expertgate.cluster.lessons import encode_on
from expertgate.cluster.objects import find_anywhere, read_stored
from expertgate.cluster.parcel import Parcel
from expertgate.cluster.shards import rounds
from expertgate.encoders.weights import download
from expertgate.engine.answering import answer, in_batches
from expertgate.engine.learning.algorithm import learn
from expertgate.engine.learning.plan import Plan, make_plan
from expertgate.engine.learning.reading import fetched
from expertgate.engine.learning.request import Request
from expertgate.engine.learning.setup import choose_kind
from expertgate.engine.question import Question
from expertgate.engine.routing import Window
from expertgate.errors import DataError
from expertgate.inputs import Item
from expertgate.kinds import Kind
from expertgate.results.answers import Prediction
from expertgate.results.tasks import Learned
from expertgate.runtime.addresses import is_uri
from expertgate.store.folder import afresh

_WITHOUT = "Do this without Ray."


class Cluster:
    """A bank whose pictures are encoded and answered by Ray's workers. Use it in a `with`, which ends the connection.

    `address` is "local", "auto" or a cluster's HOST:PORT. `device` is the workers', "cpu" or "cuda": by default CUDA
    if the cluster has it. There are as many `workers` as it has GPUs or cores, unless a number is given.
    """

    def __init__(
        self, bank: Bank, address: str = "local", *, workers: int | None = None, device: str | None = None
    ) -> None:
        if device not in (None, "auto", "cpu", "cuda"):
            raise ClusterError(f"Ray gives each worker its device, so it cannot be {device!r}.", "Give cpu or cuda.")
        if workers is not None and (not isinstance(workers, int) or workers < 1):
            raise ClusterError(f"there cannot be {workers!r} workers.", "Give 1 or more.")
        self._loader, self._latest, self._progress = bank._loader, bank._latest, bank._progress
        self._monitor, self.drift = bank._monitor, bank.drift
        self._address, self._count, self._device = address, workers, device
        self._connection = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._connection.close()

    def learn(self, task: str, data: Data, labels: Iterable[object] | None = None, **options: Any) -> Learned:
        """As `Bank.learn`, for the default gate and expert. `data` may also be a folder's URI, such as s3://b/birds."""
        request = Request.of(task, **options)
        kind = choose_kind(self._loader, self._loader.store.read(), request.choices, None if is_uri(data) else data)
        _check_kind(kind)
        if is_uri(data) and labels is not None:
            raise DataError("a folder brings its own labels.", "Leave out labels, or give a list of pictures.")
        held = request.validating.validation
        request, data = fetched(read_stored, kind.reader, self._loader.store.read(), request, data)
        plan = partial(make_plan, self._loader, request, data, labels, self._progress)
        return afresh(lambda: self._learn(plan()), data, labels, request.validating.groups, held)

    def predict(self, inputs: Inputs, **options: Any) -> list[Prediction]:
        """As `stream`, in a list."""
        return list(self.stream(inputs, **options))

    def stream(self, inputs: Inputs, **options: Any) -> Iterator[Prediction]:
        """As `Bank.stream`, from one version of the bank, whatever is learned meanwhile. Paths may also be URIs."""
        question, bank = Question(**options), self._latest()
        _check_kind(bank.kind)
        if question.window > 1:
            raise ClusterError("a window needs the inputs one after another, and workers share them out.", _WITHOUT)
        question.check_against(bank)
        return self._monitor.watching(bank.tasks, self._answers(find_anywhere(inputs), question))

    def _workers(self) -> Workers:
        """Ray starts only here, so that a mistake is reported without the wait."""
        self._connection.enter_context(connect(self._address, self._count))
        return Workers.find(self._count, self._device)

    def _send(self, device: str) -> Parcel:
        bank = self._latest()
        parts = (self._loader.store.load(part, "the bank") for part in bank.manifest.parts)
        files = chain(parts, (download(stage.encoder) for stage in bank.setup.stages if stage.encoder.revision))
        return Parcel.send(self._loader, device, bank.setup, bank.tasks, files)

    def _answers(self, items: Iterator[Item], question: Question) -> Iterator[Prediction]:
        workers = self._workers()
        parcel = afresh(partial(self._send, workers.device))
        work = partial(_answer, parcel, question)
        self._progress("answering", done := 0, None)
        size = None if self._latest().kind.reader.whole or question.explain else parcel.setup.encoder.size
        for shards in rounds(items, size, workers.count):
            for predictions in values_of(workers.map(dataset_of(shards), work, encodes=True)):
                yield from predictions
                self._progress("answering", done := done + len(predictions), None)

    def _learn(self, plan: Plan) -> Learned:
        expert = plan.kind.presets[None].expert
        for role, part, usual in ("gate", plan.setup.gate, "gaussian"), ("expert", plan.expert, expert):
            if part not in (None, usual):
                cause = f"the {part} {role} needs all the examples in one place, and Ray gathers statistics."
                raise ClusterError(cause, _WITHOUT)
        workers, weights = self._workers(), (self._loader.weights(stage.encoder)() for stage in plan.setup.stages)
        parcel = Parcel.send(self._loader, workers.device, plan.setup, (), weights)
        encode = collect_on if "trunk" in plan.kind.needs([plan.expert]) else encode_on
        return learn(replace(plan, encode_with=partial(encode, workers, parcel)))


def _answer(parcel: Parcel, question: Question, items: list[Item]) -> list[Prediction]:
    batches = in_batches(parcel.open(), items, lambda done: None, partial(answer, question=question, window=Window(1)))
    return list(chain.from_iterable(batches))


def _check_kind(kind: Kind) -> None:
    if not kind.portable:
        raise ClusterError(f"a {kind.name} bank needs more than features, which are all that Ray works on.", _WITHOUT)

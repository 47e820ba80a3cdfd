"""Prometheus metrics. No label takes its value from a client or from a task's name, so their number is bounded."""

from collections.abc import Collection, Sequence
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from expertgate.server.limits import Room

OUTCOMES = ("answered", "unknown", "unreadable")


class Metrics:
    def __init__(self, room: Room) -> None:
        self.registry = own = CollectorRegistry()
        self._requests = Counter("expertgate_requests", "Requests.", ["path", "status"], registry=own)
        self._seconds = Histogram("expertgate_request_seconds", "Time to answer a request.", ["path"], registry=own)
        self._inputs = Counter("expertgate_inputs", "Pictures and clips.", ["outcome"], registry=own)
        sizes = 1, 2, 4, 8, 16, 32
        self._batches = Histogram("expertgate_batch_size", "Inputs in a batch.", buckets=sizes, registry=own)
        self.tasks = Gauge("expertgate_tasks", "Tasks in the bank.", registry=own)
        Gauge("expertgate_queue_requests", "Predictions in flight.", registry=own).set_function(lambda: room.requests)
        Gauge("expertgate_queue_bytes", "Bytes that they hold.", registry=own).set_function(lambda: room.held)
        ProcessCollector(registry=own)
        for outcome in OUTCOMES:
            self._inputs.labels(outcome)

    def answered(self, outcomes: Sequence[str]) -> None:
        self._batches.observe(len(outcomes))
        for outcome in outcomes:
            self._inputs.labels(outcome).inc()

    def around(self, app: ASGIApp, paths: Collection[str]) -> ASGIApp:
        """`app`, with its requests counted and timed."""

        async def measured(scope: Scope, receive: Receive, send: Send) -> None:
            path, start = scope["path"] if scope["path"] in paths else "other", perf_counter()

            async def send_measured(message: Message) -> None:
                if message["type"] == "http.response.start":
                    self._requests.labels(path, message["status"]).inc()
                    self._seconds.labels(path).observe(perf_counter() - start)
                await send(message)

            await app(scope, receive, send_measured)

        return measured

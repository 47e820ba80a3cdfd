"""Functions over Python values, as jobs of Ray Data. A row is one pickled value."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from expertgate.cluster.connection import ClusterError, cause, ray
from expertgate.errors import ExpertGateError, Option
from expertgate.runtime.importing import require

data = require("ray.data", "ray")
arrow = require("pyarrow", "ray")

type Dataset = Any

RETRIES = 3  # Ray Data's own default would never give up on a picture that crashes its worker.


@dataclass(frozen=True)
class Workers:
    count: int
    device: str

    @classmethod
    def find(cls, count: int | None, device: str | None) -> Workers:
        """By default one for each GPU of the cluster or, if it has none, for each core."""
        resources = ray.cluster_resources()
        if device is None or device == "auto":
            device = "cuda" if resources.get("GPU") else "cpu"
        needed = "GPU" if device == "cuda" else "CPU"
        if not (count := count or int(resources.get(needed, 0))):
            cause = f"the cluster has no {needed}."
            raise ClusterError(cause, t"Add a node or, if it grows on demand, give {Option('workers')}.")
        return cls(count, device)

    def map(self, dataset: Dataset, work: Callable[..., object], *, rows: int = 1, encodes: bool = False) -> Dataset:
        """Give `work` the values of up to `rows` rows as its arguments. The order is kept, and nothing runs yet.

        These are tasks, which Ray runs again if their worker dies. Actors would load the encoder anew for each round.
        """
        context = dataset.context
        context.execution_options.preserve_order = True
        context.enable_progress_bars = context.print_on_execution_start = False
        # Ray deprecates `max_retries` here, and has nothing in its place.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return dataset.map_batches(
                partial(_call, work),
                batch_size=rows,
                batch_format="pyarrow",
                compute=data.TaskPoolStrategy(size=self.count),
                num_cpus=1,
                num_gpus=int(encodes and self.device == "cuda"),
                max_calls=0,  # No limit. With a GPU, Ray's default is a new process, and so a new encoder, every time.
                max_retries=RETRIES,
            )


def dataset_of(values: Iterable[object]) -> Dataset:
    return data.from_blocks([_row(value) for value in values])


def joined(datasets: Iterable[Dataset]) -> Dataset:
    return data.from_arrow_refs([block for dataset in datasets for block in dataset.to_arrow_refs()])


def values_of(dataset: Dataset) -> Iterator[Any]:
    with explained():
        for table in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
            yield from _values(table)


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except ray.exceptions.RayError as error:
        remedy = "Check that every node is up, with enough memory and this release of expertgate."
        raise ClusterError(f"Ray could not finish ({cause(error)}).", remedy) from error


def _call(work: Callable[..., object], table: Any) -> Any:
    try:
        return _row(work(*_values(table)))
    except ExpertGateError as error:  # As a value it reaches the driver as it is, and not wrapped in Ray's own.
        return _row(error)


def _row(value: object) -> Any:
    return arrow.table({"value": arrow.array([ray.cloudpickle.dumps(value)], arrow.large_binary())})


def _values(table: Any) -> Iterator[Any]:
    for cell in table["value"]:
        if isinstance(value := ray.cloudpickle.loads(cell.as_buffer()), ExpertGateError):
            raise value
        yield value

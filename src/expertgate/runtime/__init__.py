"""The machine and the process: devices, threads, spooling, progress, plug-ins and optional libraries."""

from collections.abc import Callable

type Progress = Callable[[str, int, int | None], None]
"""How long work reports back, since the library prints nothing. It is called with the name of a stage, the amount
done, and the total if that is known."""

type Done = Callable[[int], None]
"""The same within one stage: it is called with the amount done."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""

"""How long work reports back. The library itself prints nothing."""

from collections.abc import Callable

type Progress = Callable[[str, int, int | None], None]
"""Called with the name of a stage, the amount done, and the total if it is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    """The progress callback that shows nothing."""

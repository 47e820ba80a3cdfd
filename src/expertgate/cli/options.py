"""The options that several commands share, and the bank that they open."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from expertgate.cli.terminal import progress_bar
from expertgate.store import MEMORY

if TYPE_CHECKING:
    from expertgate.bank import Bank
    from expertgate.cluster import Cluster


BankPath = Annotated[str, typer.Argument(metavar="BANK", help="The bank's folder.", show_default=False)]
Task = Annotated[str, typer.Argument(metavar="TASK", help="The task's name.")]
ClassName = Annotated[str | None, typer.Option("--class", metavar="NAME", help="One class, and not the whole task.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Device = Annotated[str | None, typer.Option(help="cpu, cuda, cuda:N or mps. By default, the best at hand.")]
Memory = Annotated[int, typer.Option(min=0, metavar="MB", help="The budget for loaded experts.")]
Label = Annotated[
    str | None, typer.Option(metavar="COLUMN|PATTERN", help="The labels' column, or a pattern on the files' names.")
]
Ray = Annotated[str | None, typer.Option(metavar="local|ADDRESS", help="Run on Ray. Paths may then be like s3://.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Ray's workers. By default, one a GPU or core.")]


def new_bank(path: str, **options: Any) -> Bank:
    """The first use of torch and Pillow, whose settings are ours to change in this process."""
    from expertgate.bank import Bank
    from expertgate.inputs import configure_pillow

    configure_pillow()
    return Bank(path, **options)


@contextmanager
def open_bank(path: str, device: str | None, memory: int = MEMORY) -> Iterator[Bank]:
    with progress_bar() as progress:
        yield new_bank(path, device=device, memory=memory, progress=progress)


@contextmanager
def open_on(
    ray: str | None, workers: int | None, path: str, device: str | None, memory: int = MEMORY
) -> Iterator[Bank | Cluster]:
    """The bank in this process or, with `ray`, on workers, whose device it then is."""
    if ray is None:
        if workers:
            raise typer.BadParameter("it counts Ray's workers, so give --ray too.", param_hint="--workers")
        with open_bank(path, device, memory=memory) as bank:
            yield bank
        return
    from expertgate.cluster import Cluster

    with open_bank(path, "cpu", memory=memory) as bank, Cluster(bank, ray, workers=workers, device=device) as cluster:
        yield cluster

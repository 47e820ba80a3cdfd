"""What `learn` says of its data, before its work or in place of it."""

from typing import Any

from expertgate.cli.terminal import closed_pipe_ignored, say, show
from expertgate.errors import on_command_line
from expertgate.results.summary import Summary
from expertgate.store.folder import Store


def show_summary(summary: Summary) -> None:
    with closed_pipe_ignored():  # `| head` must not stop the learning.
        for line in summary.lines(on_command_line):
            show(line)


def show_dry_run(bank: str, task: str, data: str, options: dict[str, Any], *, on_ray: bool) -> None:
    """A `Bank` is not opened, for that imports torch. Nor does Ray start, as it is the driver that lists a store."""
    from expertgate.engine.learning.reading import dry_run
    from expertgate.engine.learning.request import Request
    from expertgate.inputs import configure_pillow

    configure_pillow()
    fetch = None
    if on_ray:
        from expertgate.cluster.objects import read_stored

        fetch = read_stored
    show_summary(dry_run(Store(bank), Request.of(task, **options), data, None, fetch))
    say("Nothing was learned, as this is a dry run. Damaged pictures show only when they are learned.")

"""Lines, tables, JSON and progress bars. Users' text is shown as text: never as markup or terminal codes."""

import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec
import typer
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from expertgate import runtime
from expertgate.cli.streams import discard
from expertgate.errors import BankError, ExpertGateError
from expertgate.results.answers import Skipped

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

_bars: list[Progress] = []


def show(line: str = "") -> None:
    """Print a result."""
    try:
        print(_plain(line), flush=True)
    except BrokenPipeError:
        raise  # The reader has all that it wants, and Typer ends without a word.
    except OSError as error:
        cause = f"cannot write to standard output: {error.strerror}."
        raise ExpertGateError(cause, "Free some space, or send it elsewhere.") from error


def say(line: str) -> None:
    """Print a message. If it cannot be, the work goes on, and the exit status tells how it ended."""
    with suppress(OSError):
        print(_plain(line), file=sys.stderr, flush=True)


@contextmanager
def closed_pipe_ignored() -> Iterator[None]:
    """For work that also writes files, which `| head` must not cut short."""
    try:
        yield
    except BrokenPipeError:
        discard(sys.stdout)


def show_json(value: object) -> None:
    show(json.dumps(msgspec.to_builtins(value)))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The first `text_columns` are set to the left, the rest to the right. No name is ever cut short."""
    cells = [[_plain(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [row[at] + gap if at < text_columns else gap + row[at] for at, gap in enumerate(gaps)]
        show("  ".join(padded).rstrip())


def confirm(question: str, yes: bool) -> None:
    """End the command unless the user agrees, or has said `yes` already."""
    if not yes and not sys.stdin.isatty():
        raise BankError(f"there is no terminal to ask at: {question}", "Add --yes.")
    if not yes:
        typer.confirm(_plain(question), abort=True, err=True)


def say_skipped(skipped: Iterable[Skipped]) -> None:
    for entry in skipped:
        say(f"skipped {entry}")


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def full_name(task: str, label: str | None) -> str:
    return task if label is None else f"{task} / {label}"


def count(number: int, one: str, many: str | None = None) -> str:
    return f"{number} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress_bar() -> Iterator[runtime.Progress]:
    """It shows only on a terminal."""
    console = Console(stderr=True, soft_wrap=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    # Results may be lifted above the bar only when they are going to the same screen anyway.
    lifted, hidden = sys.stdout.isatty(), not console.is_terminal
    with Progress(*columns, console=console, transient=True, redirect_stdout=lifted, disable=hidden) as bar:
        stages = {"loading": bar.add_task("loading", total=None)}

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in stages:
                bar.remove_task(stages.popitem()[1])
                stages[stage] = bar.add_task(_plain(stage), total=total)
            bar.update(stages[stage], completed=done, total=total)

        _bars.append(bar)
        try:
            yield report
        finally:
            _bars.pop()


@contextmanager
def bar_put_away() -> Iterator[None]:
    """For a question, which the bar would draw over."""
    for bar in _bars:
        bar.stop()
    yield
    for bar in _bars:
        bar.start()


def _plain(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)

"""The commands, put together."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer

import expertgate
from expertgate.cli import demo, discover, evaluate, manage, mend, play, predict, serve, teach
from expertgate.cli.streams import standard_streams
from expertgate.cli.terminal import say, show
from expertgate.cli.waiting import report_only_waits
from expertgate.errors import ExpertGateError, on_command_line, short_cause
from expertgate.results.answers import Drift

app = typer.Typer(help=expertgate.__doc__, no_args_is_help=True, pretty_exceptions_enable=False)
_DAILY = demo.demo, teach.learn, predict.predict, evaluate.evaluate, manage.tasks, teach.related
_MENDING = mend.correct, discover.discover, mend.rename, mend.undo, mend.history
_UPKEEP = manage.forget, manage.check, teach.merge, manage.copy
for command in (*_DAILY, *_MENDING, *_UPKEEP, play.play, serve.serve, serve.export):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        show(f"expertgate {expertgate.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    pass


def run() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    report_only_waits()
    logging.getLogger("timm").setLevel(logging.ERROR)
    logging.getLogger("expertgate.engine.drift").addFilter(_say_drift)
    with standard_streams():
        try:
            _check_current_folder()
            app(prog_name="expertgate")
        except ExpertGateError as error:
            _fail(error.worded(on_command_line))
        except MemoryError:
            _fail("there is not enough memory. Close other programs, or lower --memory if the command has it.")
        except OSError as error:  # Any file or folder can fill up, vanish or be taken away, at any moment.
            what = f"cannot use {error.filename}" if error.filename else "cannot read or write"
            _fail(f"{what}: {error.strerror or short_cause(error)}. Check the permissions and the free space.")


def _say_drift(record: logging.LogRecord) -> bool:
    """In place of the library's own line, which spells options as Python does."""
    if isinstance(record.msg, Drift):
        say(record.msg.worded(on_command_line))
    return False


def _check_current_folder() -> None:
    """Without one, even imports fail, and with errors that do not say why."""
    try:
        Path.cwd()
    except FileNotFoundError as error:
        raise ExpertGateError("the current folder has been deleted.", "Change to another.") from error


def _fail(message: str) -> NoReturn:
    say(f"error: {message}")
    sys.exit(1)

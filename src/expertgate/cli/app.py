"""The commands, put together."""

import logging
import os
import sys
from typing import Annotated

import typer

import expertgate
from expertgate.cli import demo, evaluate, manage, play, predict, serve, teach
from expertgate.cli.terminal import say, show
from expertgate.errors import ExpertGateError, on_command_line

app = typer.Typer(help=expertgate.__doc__, no_args_is_help=True, pretty_exceptions_enable=False)
_DAILY = demo.demo, teach.learn, predict.predict, evaluate.evaluate, manage.tasks, teach.related
_UPKEEP = manage.forget, manage.check, teach.merge, manage.copy
for command in (*_DAILY, *_UPKEEP, play.play, serve.serve, serve.export):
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
    # The hub's client reports every retry; our one line says what failed.
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger("timm").setLevel(logging.ERROR)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="expertgate")
    except ExpertGateError as error:
        say(f"error: {error.worded(on_command_line)}")
        sys.exit(1)
    except MemoryError:
        say("error: there is not enough memory. Close other programs, or lower --memory if the command has it.")
        sys.exit(1)

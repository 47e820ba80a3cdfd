"""The `expertgate` command. Results go to stdout; progress and messages go to stderr."""

import logging
import os
import sys

import typer

from expertgate.cli import ask, demo, manage, play, serve, teach
from expertgate.cli.terminal import say
from expertgate.errors import ExpertGateError

app = typer.Typer(
    help="Learn image tasks one after another, and answer any picture with no task label.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    teach.learn,
    ask.predict,
    ask.evaluate,
    manage.tasks,
    teach.related,
    manage.forget,
    teach.merge,
    manage.copy,
    play.play,
    serve.serve,
):
    app.command()(command)


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # The hub's client reports every retry; our one line says what failed.
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger("timm").setLevel(logging.ERROR)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="expertgate")
    except ExpertGateError as error:
        say(f"error: {error}")
        sys.exit(1)

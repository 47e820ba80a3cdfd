"""The `expertgate` command. Results go to stdout; progress and messages go to stderr."""

import sys


def main() -> None:
    try:
        from expertgate.cli.app import run

        run()
    except KeyboardInterrupt:  # Typer ends in the same way, but only once it has been imported and has started.
        sys.exit(130)

"""The commands that ship a bank: on HTTP, or as an ONNX file."""

import signal
import sys
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Device, Memory, new_bank
from expertgate.cli.terminal import say, show
from expertgate.runtime.importing import require
from expertgate.server.address import TOKEN_VARIABLE, listen, url
from expertgate.store import MEMORY
from expertgate.store.folder import Store


def serve(
    bank: BankPath,
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    allow_learning: Annotated[bool, typer.Option("--allow-learning", help="Let clients teach and forget.")] = False,
    token: Annotated[str | None, typer.Option(envvar=TOKEN_VARIABLE, help="A secret that clients must send.")] = None,
    memory: Memory = MEMORY,
    device: Device = None,
) -> None:
    """Answer pictures over HTTP, and on a web page."""
    for module in "fastapi", "uvicorn", "python_multipart", "prometheus_client":
        require(module, "serve")
    (Store(bank).read if allow_learning else Store(bank).read_existing)()
    with listen(host, port, token) as listener, suppress(KeyboardInterrupt):
        from expertgate.server.app import open_server

        open_bank = partial(new_bank, str(Store(bank).path), device=device, memory=memory)
        with open_server(open_bank, token=token, learning=allow_learning) as server:
            _stop_in_order()
            say(f"Serving {bank} at {url(listener)} (Ctrl-C stops it).")
            server.run([listener])
    say("Stopped.")


def _stop_in_order() -> None:
    """uvicorn passes a signal on once it has stopped, and the default for these would leave uploads on disk."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform == "win32":
        signal.signal(signal.SIGBREAK, signal.default_int_handler)
    elif signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # The terminal closes, and there is no nohup.
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


def export(bank: BankPath, file: Annotated[str, typer.Argument(metavar="FILE.onnx", help="A new file.")]) -> None:
    """Write a classify or route bank as one ONNX file, which needs only onnxruntime."""
    Store(bank).read_existing()
    from expertgate.export import export_onnx

    show(f"Wrote {file} ({export_onnx(bank, file).stat().st_size / 1e6:.0f} MB).")

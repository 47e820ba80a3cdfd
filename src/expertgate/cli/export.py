"""The command that makes an ONNX file."""

from typing import Annotated

import typer

from expertgate.cli.options import BankPath
from expertgate.cli.terminal import show
from expertgate.store import Store


def export(bank: BankPath, file: Annotated[str, typer.Argument(metavar="FILE.onnx", help="A new file.")]) -> None:
    """Write a classify or route bank as one ONNX file, which needs only onnxruntime."""
    Store(bank).read_existing()
    from expertgate.export import export_onnx

    show(f"Wrote {file} ({export_onnx(bank, file).stat().st_size / 1e6:.0f} MB).")

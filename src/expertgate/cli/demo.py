"""The main job from end to end, on pictures that it draws."""

from contextlib import ExitStack, chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from expertgate import drawings
from expertgate.cli.learned import show_learned
from expertgate.cli.options import Device, open_bank
from expertgate.cli.predict import describe
from expertgate.cli.terminal import show
from expertgate.errors import DataError

LEARNED = ("shapes", "digits", "fabrics")
UNTAUGHT = "landscapes"
ENCODER = "small"  # Drawings need no second stage, whose download is four times as large.


def demo(
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Keep it all in this new folder.")] = None,
    device: Device = None,
) -> None:
    """Learn three drawn tasks in turn, answer mixed pictures, and reject those of a fourth."""
    with ExitStack() as stack:
        if keep:
            try:
                keep.mkdir(parents=True)
            except OSError as error:
                raise DataError(f"cannot make the folder {keep}: {error.strerror}.", "Choose a new one.") from error
        stack.enter_context(chdir(keep or stack.enter_context(TemporaryDirectory())))
        bank = stack.enter_context(open_bank("bank", device))
        for task in LEARNED:
            drawings.save(task, Path("photos", task, "train"), per_class=15)
            drawings.save(task, Path("photos", task, "test"), per_class=5, seed=1)
            show(f"$ expertgate learn bank {task} photos/{task} --encoder {ENCODER}")
            show_learned(bank.learn(task, f"photos/{task}", encoder=ENCODER))
            show()
        Path("new").mkdir()
        for task in (*LEARNED, UNTAUGHT):
            for picture, label in drawings.draw(task, per_class=1, seed=2):
                picture.save(f"new/{label}-{task}.png")
        show(f"$ expertgate predict bank new    # New pictures with no task label. It was never taught {UNTAUGHT}.")
        for prediction in bank.stream("new"):
            show(f"{prediction.input + ':':26} {describe(prediction)}")
    if keep:
        for product in drawings.PRODUCTS:
            drawings.save_parts(product, keep / "parts" / product, good=20)
        show()
        show(f"The pictures and the bank are in {keep}. Good and faulty parts to inspect are in {keep / 'parts'}.")

"""A mended picture for each damaged one."""

from expertgate.kinds import Display, Parts
from expertgate.kinds.drawing import DrawingKind
from expertgate.kinds.restore.reading import PairReader
from expertgate.kinds.restore.restorer import Restorer


class Restore(DrawingKind):
    name = "restore"
    display = Display(
        "Restore pictures",
        "a folder with input/ and target/, paired by name",
        "output",
        captions=("Before", "After"),
        no_gain=", so it leaves pictures as they are",
    )
    presets = {
        None: Parts("light", "gaussian", "restorer"),
        "paper": Parts("light", "detector", "restorer", parents="all"),
    }
    experts = {"restorer": Restorer}
    reader = PairReader()


KIND = Restore()

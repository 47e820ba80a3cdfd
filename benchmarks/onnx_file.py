"""How often the ONNX file of the six, with only onnxruntime and Pillow, gives the library's answer."""

import json
import os
from operator import eq
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.common import SIX, machine, parser, pictures, report, teach
from expertgate.encoders import DEFAULT
from expertgate.export import export_onnx


def alike(first, second):
    return fmean(map(eq, first, second, strict=True))


def agreement(bank, paths):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    with TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(export_onnx(bank.path, Path(folder, "bank.onnx")))
    names = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}

    def answer(path):
        task, label, *_ = session.run(None, {"picture": np.asarray(Image.open(path).convert("RGB"))})
        return (None, None) if task < 0 else (names["tasks"][task], names["classes"][task][label])

    ours = [(one.task, one.label) for one in bank.stream(paths)]
    theirs, wanted = [*map(answer, paths)], [(path.parts[-4], path.parent.name) for path in paths]
    return alike(ours, theirs), alike(theirs, wanted) - alike(ours, wanted)


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--encoder", default=DEFAULT)
    options.add_argument("--every", type=int, default=1, help="take only every so many test pictures")
    arguments = options.parse_args()
    print(machine())
    tasks = {task: arguments.data / task for task in SIX}
    bank = teach(arguments.out / arguments.encoder / "six", tasks, encoder=arguments.encoder)
    share, gain = agreement(
        bank, [path for folder in tasks.values() for path in pictures(folder / "test")[0]][:: arguments.every]
    )
    report("the file's accuracy, less the library's", f"{100 * gain:+.2f}", "within 0.3", abs(gain) <= 0.003)
    report("the same task and label, or unknown", f"{share:.2%}", ">= 99%", share >= 0.99)


if __name__ == "__main__":
    main()

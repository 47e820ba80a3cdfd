"""How often the ONNX file of the six, with only onnxruntime and Pillow, gives the library's answer."""

import json
import os
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.common import SIX, machine, parser, pictures, report, teach
from expertgate.export import export_onnx


def agreement(bank, data):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    paths = [path for task in SIX for path in pictures(data / task / "test")[0]]
    with TemporaryDirectory() as folder:
        session = onnxruntime.InferenceSession(export_onnx(bank.path, Path(folder, "bank.onnx")))
    names = {key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()}

    def answer(path):
        task, label, *_ = session.run(None, {"picture": np.asarray(Image.open(path).convert("RGB"))})
        return (None, None) if task < 0 else (names["tasks"][task], names["classes"][task][label])

    return fmean(answer(one.input) == (one.task, one.label) for one in bank.stream(paths))


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    print(machine())
    share = agreement(teach(arguments.out / "six", {task: arguments.data / task for task in SIX}), arguments.data)
    report("the same task and label, or unknown", f"{share:.2%}", ">= 99.5%", share >= 0.995)


if __name__ == "__main__":
    main()

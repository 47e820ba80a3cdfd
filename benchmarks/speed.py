"""From files to answers, against a bare eager float32 pass of the same backbone, in one run.

The bare pass is given its pictures decoded, and its best batch size. To see an AVX2 processor's path on a newer one,
set ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import timm
import torch
from PIL import Image

from benchmarks.common import SIX, fastest, machine, parser, pictures, report, teach
from expertgate.encoders.weights import DEFAULT

SCRIPT = f"""
import sys, numpy, timm, torch
from PIL import Image
model = timm.create_model({DEFAULT!r}, pretrained=True, img_size=224).eval()
pixels = torch.tensor(numpy.array(Image.open(sys.argv[1]).convert("RGB").resize((224, 224))))
with torch.no_grad():
    model(pixels.permute(2, 0, 1)[None] / 255)
"""


def enlarged(paths, folder, size):
    """As a camera would save them: with grain, which is most of what a JPEG costs to decode."""
    (folder := Path(folder, str(size[0]))).mkdir()
    grain = np.random.default_rng(0).integers(-6, 7, (size[1], size[0], 1), dtype=np.int16)
    for number, path in enumerate(paths):
        pixels = np.asarray(Image.open(path).convert("RGB").resize(size)) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=90)
    return sorted(folder.iterdir())


def bare_seconds():
    model = timm.create_model(DEFAULT, pretrained=True, img_size=224).eval().requires_grad_(False)
    batches = (torch.randn(size, 3, 224, 224) for size in (4, 16))
    return min(fastest(lambda batch=batch: model(batch), runs=2) / len(batch) for batch in batches)


def draft(path):
    with Image.open(path) as picture:
        picture.draft("RGB", (224, 224))
        picture.load()


def cold(*arguments):
    return fastest(lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True), runs=2)


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--accuracy", action="store_true", help="also evaluate both banks on the six")
    options.add_argument("--brief", action="store_true", help="only the ratios to the bare pass")
    arguments = options.parse_args()
    tasks = {task: arguments.data / task for task in SIX}
    banks = {
        "default": teach(arguments.out / "six", tasks),
        "fast": teach(arguments.out / "fast", tasks, encoder="fast"),
    }
    paths = [path for folder in tasks.values() for path in pictures(folder / "test")[0]][::13]
    print(machine())

    def seconds(bank, files):
        return fastest(lambda: banks[bank].predict(files), runs=2) / len(files)

    with TemporaryDirectory() as folder:
        bare, small = bare_seconds(), seconds("default", paths)
        report("the bare pass", f"{1 / bare:.1f} /s")
        for name, took in ("thumbnails", small), ("800 x 600", seconds("default", enlarged(paths, folder, (800, 600)))):
            report(f"default, {name}: {1 / took:.0f} a second", f"{bare / took:.2f} x", ">= 2", bare / took >= 2)
        rate = 1 / seconds("fast", paths)
        report("--encoder fast, pictures a second", f"{rate:.0f}", ">= 100", rate >= 100)
        for name, bank in banks.items() if arguments.accuracy else ():
            report(f"{name}: accuracy on the six", f"{bank.evaluate(tasks).accuracy:.2%}")
        if arguments.brief:
            return
        photos = enlarged(paths[:8], folder, (4000, 3000)) * 4
        decoding = fastest(lambda: [draft(photo) for photo in photos[:8]], runs=2) / 8
        ratio = seconds("default", photos) / (small + decoding)
        report("12 megapixels, over a thumbnail plus a draft decode", f"{ratio:.2f}", "<= 1.2", ratio <= 1.2)
    ours, theirs = cold("-m", "expertgate", "predict", banks["default"].path, paths[0]), cold("-c", SCRIPT, paths[0])
    report(f"a cold predict ({ours:.1f} s), over a timm script", f"{ours / theirs:.2f}", "<= 1", ours <= theirs)
    report("expertgate tasks", f"{cold('-m', 'expertgate', 'tasks', banks['default'].path):.2f} s")


if __name__ == "__main__":
    main()

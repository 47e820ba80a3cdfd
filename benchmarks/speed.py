"""The default bank of six through each interface, on small and large pictures, and from a cold start.

`benchmarks.front` has the comparison with other engines.
"""

import subprocess
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import pillow_heif
from PIL import Image

from benchmarks.classify import STRANGERS
from benchmarks.common import SIX, fastest, machine, parser, pictures, report, seconds, teach

PHOTO = 4000, 3000


def enlarged(paths, folder, size, suffix):
    """As a camera would save them: with grain, which is most of what a photo costs to decode."""
    (folder := Path(folder, f"{size[0]}{suffix}")).mkdir()
    grain = np.random.default_rng(0).integers(-6, 7, (size[1], size[0], 1), dtype=np.int16)
    options = {"quality": 90} if suffix == ".jpg" else {"quality": 50, "enc_params": {"preset": "ultrafast"}}
    for number, path in enumerate(paths):
        pixels = np.asarray(Image.open(path).convert("RGB").resize(size)) + grain
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}{suffix}", **options)
    return sorted(folder.iterdir())


def command(*arguments):
    words = [sys.executable, "-m", "expertgate", *arguments]
    return min(seconds(lambda: subprocess.run(words, check=True, capture_output=True)) for _ in range(2))


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    bank = teach(arguments.out / "default/six", {task: arguments.data / task for task in SIX})
    paths = [path for task in SIX for path in pictures(arguments.data / task / "test")[0]][::13]
    strangers = [path for task in STRANGERS for path in pictures(arguments.data / task / "test")[0]][::5]
    pillow_heif.register_heif_opener()
    print(machine())

    def rate(name, files):
        report(f"{name}: pictures a second", f"{len(files) / fastest(lambda: bank.predict(files), runs=1):.1f}")

    rate("thumbnails", paths)
    rate("thumbnails of other tasks", strangers)
    each = {path: seconds(bank.predict, path) for path in [*paths[:16], *paths]}
    report("one at a time: pictures a second", f"{1 / fmean(each.values()):.1f}")
    with TemporaryDirectory() as folder:
        rate("800 x 600", enlarged(paths, folder, (800, 600), ".jpg"))
        rate("the next eight, as thumbnails", paths[::16] * 4)
        for suffix in ".jpg", ".heic":
            rate(f"12 megapixels, {suffix}", enlarged(paths[::16], folder, PHOTO, suffix) * 4)
    for name, path in ("a clear picture", min(each, key=each.get)), ("one in doubt", max(each, key=each.get)):
        report(f"a cold predict of {name}", f"{command('predict', bank.path, path):.1f} s")
    report(f"a cold predict of {len(paths)} thumbnails", f"{command('predict', bank.path, *paths):.1f} s")
    report("expertgate tasks", f"{command('tasks', bank.path):.2f} s")


if __name__ == "__main__":
    main()

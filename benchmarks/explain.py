"""Whether the regions that `predict --explain` shows are those that the label rests on.

The hottest fifth of a picture's regions is blanked, and so is the same shape at random places, and the coldest fifth.
They are blurred, where `--explain` fills them with the mean colour, so that the check is not the method over again.
"""

from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageFilter

from benchmarks.common import machine, parser, pictures, report
from expertgate import Bank

SHARE, RANDOM_TRIES = 0.2, 4


def blurred(picture, regions):
    mask = Image.fromarray(regions).convert("L").resize(picture.size, Image.Resampling.NEAREST)
    return Image.composite(picture.filter(ImageFilter.GaussianBlur(max(picture.size) / 12)), picture, mask)


def main():
    options = parser(__doc__)
    options.add_argument("--tasks", nargs="+", default=["birds", "flowers", "actions"])
    options.add_argument("--pictures", type=int, default=15, help="of each task")
    options.add_argument("--encoder", default="small@126")
    asked, random, kept = options.parse_args(), Random(0), {"hottest": [], "random": [], "coldest": []}
    print(machine())
    with TemporaryDirectory() as folder:
        bank = Bank(Path(folder) / "bank")
        for task in asked.tasks:
            bank.learn(task, asked.data / task, encoder=asked.encoder)
            for path in random.sample(pictures(asked.data / task / "test")[0], asked.pictures):
                answer = bank.predict(picture := Image.open(path).convert("RGB"), task=task, explain=True)
                hot, side = answer.heat > np.quantile(answer.heat, 1 - SHARE), len(answer.heat)
                shifts = (divmod(at, side) for at in random.sample(range(1, side**2), RANDOM_TRIES))
                regions = (
                    [hot],
                    [np.roll(hot, by, (0, 1)) for by in shifts],
                    [answer.heat < np.quantile(answer.heat, SHARE)],
                )
                for found, own in zip(kept.values(), regions, strict=True):
                    again = bank.predict([blurred(picture, one) for one in own], task=task)
                    found.append(fmean(one.label == answer.label for one in again))
    for name, found in kept.items():
        report(f"labels that change without the {name} fifth, of {len(found)}", f"{1 - fmean(found):.0%}")


if __name__ == "__main__":
    main()

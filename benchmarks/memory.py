"""Peak memory: against the numbers of pictures and classes, and with twelve whole-network experts under a budget.

Every figure is the peak resident size of a process of its own. The pictures are drawn, so no data is needed.
--folders, --classes or --experts runs one part alone. POSIX only.
"""

import subprocess
import sys
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from PIL import Image, ImageOps

from benchmarks.common import machine, report
from expertgate import Bank, drawings
from expertgate.encoders.weights import RESNET

# A child starts with its parent's peak, so a small process stands between this one and the one that is measured.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
ROUTE = "import sys; from expertgate import Bank; Bank(sys.argv[1]).route(sys.argv[2])"


def peak(*arguments):
    found = subprocess.run([sys.executable, "-c", MEASURE, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return int(found.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e6


def folders(folder):
    few = [(picture.resize((32, 32)), label) for picture, label in drawings.draw("landscapes", 50)]
    for count in 10_000, 100_000:
        bank, data = folder / f"bank-{count}", folder / str(count)
        for number, (picture, label) in zip(range(count), cycle(few)):
            (data / label).mkdir(parents=True, exist_ok=True)
            picture.save(data / label / f"{number}.bmp")
        for command in ("learn", bank, "views", data, "--encoder", "light@32"), ("predict", bank, data):
            start, used = perf_counter(), peak("-m", "expertgate", *command)
            report(f"{command[0]} {count:,} pictures", f"{used:.0f} MB", f"{perf_counter() - start:.0f} s")


def classes(folder):
    random = np.random.default_rng(0)
    for count in 100, 1000, 10_000:
        bank, data = folder / f"bank-{count}", folder / str(count)
        for label in range(count):
            (data / str(label)).mkdir(parents=True)
            for number, pixels in enumerate(random.normal(random.uniform(0, 255, (4, 4, 3)), 25, (3, 4, 4, 3))):
                Image.fromarray(pixels.clip(0, 255).astype("uint8")).save(data / str(label) / f"{number}.bmp")
        start, used = perf_counter(), peak("-m", "expertgate", "learn", bank, "many", data, "--encoder", "light@32")
        report(f"learn {count:,} classes of three pictures", f"{used:.0f} MB", f"{perf_counter() - start:.0f} s")


def experts(folder):
    bank, mixed = Bank(folder / "bank"), folder / "mixed"
    mixed.mkdir()
    for task in drawings.TASKS:
        for tint in "red", "green", "blue":
            drawn = drawings.draw(task, 8)
            pairs = [(ImageOps.colorize(picture.convert("L"), "black", tint), label) for picture, label in drawn]
            bank.learn(f"{tint} {task}", pairs, preset="paper", encoder=RESNET, steps=1)
            for number, (picture, _) in enumerate(pairs):
                picture.save(mixed / f"{number}-{tint}-{task}.png")
    report(
        "twelve experts: tasks that the mixed pictures go to",
        len({found.task for found in bank.route(mixed, always=True)}),
    )
    gates = peak("-c", ROUTE, bank.path, mixed)
    report("twelve experts: the gates alone", f"{gates:.0f} MB")
    for budget in 100, 250, 1024:
        more = peak("-m", "expertgate", "predict", bank.path, mixed, "--always", "--memory", budget) - gates
        report(f"twelve experts: more with --memory {budget}", f"{more:.0f} MB", f"<= {budget} MB", more <= budget)


def main():
    print(machine())
    parts = [experts, folders, classes]
    for part in [part for part in parts if f"--{part.__name__}" in sys.argv] or parts:
        with TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()

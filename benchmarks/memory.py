"""Peak memory: against the number of pictures, and with twelve whole-network experts under a budget. POSIX only.

Every figure is the peak resident size of a process of its own. The pictures are drawn, so no data is needed.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import ImageOps

from benchmarks.common import machine, report
from expertgate import Bank, drawings
from expertgate.encoders import RESNET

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
    few = drawings.save("shapes", folder / "2100", 700)
    for copy in range(10):
        for label in few.iterdir():
            shutil.copytree(label, folder / "21000" / label.name / str(copy), copy_function=os.link)
    for count in "2100", "21000":
        bank, data = folder / f"bank-{count}", folder / count
        learn = peak("-m", "expertgate", "learn", bank, "shapes", data, "--encoder", "light")
        report(f"learn {count} pictures", f"{learn:.0f} MB")
        report(f"predict {count} pictures", f"{peak('-m', 'expertgate', 'predict', bank, data):.0f} MB")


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
    for part in experts, folders:
        with TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()

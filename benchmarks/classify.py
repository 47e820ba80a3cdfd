"""The default bank on the six and the fourteen, through the command line.

The tasks are learned one after another, each by a process of its own, and their test folders are then answered with no
task label. Every figure is averaged over tasks.
"""

import json
import subprocess
import sys
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.common import FOURTEEN, SIX, machine, parser, report

STRANGERS = ("land-use", "steel-defects", "mnist")


def expertgate(*arguments):
    command = [sys.executable, "-m", "expertgate", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def evaluate(bank, data, tasks, name, routing, accuracy):
    scores = json.loads(expertgate("evaluate", bank, *(f"{task}={data / task}" for task in tasks), "--json"))
    for task, found in scores["tasks"].items():
        print(f"  {task:14}", *(f"{key} {found[key]:6.1%}" for key in ("routing", "accuracy", "oracle", "unknown")))
    for measure, least in ("routing", routing), ("accuracy", accuracy):
        report(f"{name}: {measure}", f"{scores[measure]:.2%}", f">= {least:.1%}", scores[measure] >= least)
    report(f"{name}: accuracy with the task given", f"{scores['oracle']:.2%}")
    return scores


def turned_away(bank, folder):
    answers = [json.loads(line) for line in expertgate("predict", bank, folder, "--json").splitlines()]
    return fmean(answer["task"] is None for answer in answers)


def main():
    data = parser(__doc__).parse_args().data
    print(machine())
    with TemporaryDirectory() as bank:
        for task in SIX:
            print(expertgate("learn", bank, task, data / task), end="")
        own = evaluate(bank, data, SIX, "six", 0.995, 0.933)["unknown"]
        caught = fmean(turned_away(bank, data / task / "test") for task in STRANGERS)
        report("six: strangers turned away", f"{caught:.2%}", ">= 85%", caught >= 0.85)
        report("six: own pictures turned away", f"{own:.2%}", "<= 3%", own <= 0.03)

        for task in FOURTEEN[len(SIX) :]:
            print(expertgate("learn", bank, task, data / task), end="")
        scores = evaluate(bank, data, FOURTEEN, "fourteen", 0.972, 0.89)
        error = scores["calibration_error"]
        report("fourteen: expected calibration error", f"{error:.3f}", "<= 0.05", error <= 0.05)
        report("fourteen: own pictures turned away", f"{scores['unknown']:.2%}")
        largest = max(task["bytes"] for task in json.loads(expertgate("tasks", bank, "--json")))
        report("fourteen: the largest task on disk", f"{largest / 1e6:.2f} MB")


if __name__ == "__main__":
    main()

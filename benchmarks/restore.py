"""The four face tasks, learned in the paper's order at default settings, and answered with no task label."""

import argparse
from pathlib import Path

from benchmarks.common import machine, report, teach
from benchmarks.faces import write_tasks
from expertgate.inputs.finding import find_inputs

LEAST_GAIN = {"denoise": 8, "colorize": 2, "inpaint": 8}


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("faces", type=Path, help="a folder of clean pictures in train/ and test/")
    options.add_argument("--out", type=Path, default=Path("runs/benchmarks"), help="finished work")
    options.add_argument("--parents", type=int, help="as for `expertgate learn`; 0 gives independent columns")
    options.add_argument("--steps", type=int, help="as for `expertgate learn`")
    arguments = options.parse_args()
    folder = arguments.out / arguments.faces.name
    print(machine())
    for split in "train", "test":
        tasks = write_tasks((item.load() for item in find_inputs(arguments.faces / split)), folder, split)
    path = folder / f"bank-{arguments.parents}-{arguments.steps}"
    scores = teach(path, tasks, kind="restore", parents=arguments.parents, steps=arguments.steps).evaluate(tasks)
    print(" ", *(f"{task}: {dict(routed)}" for task, routed in scores.routed.items()))
    report("routing, per picture", f"{scores.routing:.2%}", ">= 99.5%", scores.routing >= 0.995)
    report("turned away", f"{scores.unknown:.2%}")
    for task, found in scores.tasks.items():
        if least := LEAST_GAIN.get(task):
            gain = found.psnr - found.input_psnr
            report(f"{task}: gain over {found.input_psnr:.1f} dB", f"{gain:.2f} dB", f">= {least}", gain >= least)
        else:
            report(f"{task}: PSNR", f"{found.psnr:.1f} dB", ">= 35", found.psnr >= 35)


if __name__ == "__main__":
    main()

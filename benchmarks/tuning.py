"""What `--tune` gains on each task, with the task given: on the fourteen, on sets in bursts, and on all of GTSRB."""

from pathlib import Path
from statistics import fmean

from benchmarks import sets
from benchmarks.common import FOURTEEN, machine, parser, report, teach
from benchmarks.remembering import remembered_features
from expertgate.encoders import DEFAULT


def fourteen(arguments):
    return {task: sets.split_of(arguments.data / task) for task in arguments.tasks}


def bursts(arguments):
    found = {folder.name: sets.split_of(folder) for folder in sorted((arguments.data.parent / "bursts").iterdir())}
    found |= dict(sets.tracks(arguments.gtsrb)) if arguments.gtsrb else {}
    return found | (dict(sets.shelves(arguments.groceries)) if arguments.groceries else {})


def gtsrb(arguments):
    return {"gtsrb": sets.all_signs(arguments.gtsrb)} if arguments.gtsrb else {}


SECTIONS = {one.__name__: one for one in (fourteen, bursts, gtsrb)}


def accuracies(arguments, task, split):
    for name, tune in ("plain", False), ("tuned", True):
        folder = arguments.out / arguments.encoder / "tuning" / f"{task}-{name}"
        bank = teach(folder, {task: split.train}, encoder=arguments.encoder, tune=tune)
        yield 100 * bank.evaluate({task: split.test}).accuracy


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--encoder", default=DEFAULT)
    options.add_argument("--gtsrb", type=Path, help="a folder that holds GTSRB/Final_Training")
    options.add_argument("--groceries", type=Path, help="a checkout of the Grocery Store Dataset")
    options.add_argument("--only", nargs="+", choices=SECTIONS, default=[*SECTIONS])
    options.add_argument("--tasks", nargs="+", default=FOURTEEN, help="of the fourteen")
    arguments = options.parse_args()
    print(machine())
    with remembered_features(arguments.out):
        for section in arguments.only:
            gains = []
            for task, split in SECTIONS[section](arguments).items():
                plain, tuned = accuracies(arguments, task, split)
                report(f"{task}, {len(split.train)} pictures", f"{tuned - plain:+.1f}", f"{plain:.1f} to {tuned:.1f}")
                gains.append(tuned - plain)
            if gains:
                report(f"{section}: the mean gain", f"{fmean(gains):+.1f}")
                report(f"{section}: the least", f"{min(gains):+.1f}", ">= -0.5", min(gains) >= -0.5)


if __name__ == "__main__":
    main()

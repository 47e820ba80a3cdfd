"""What `--tune` gains on each task, with the task given: on the fourteen, on sets in bursts, and on all of GTSRB."""

from pathlib import Path
from statistics import fmean

from benchmarks import sets
from benchmarks.common import FOURTEEN, machine, parser, report, teach
from benchmarks.remembering import remembered_features
from expertgate.encoders import DEFAULT


def sections(arguments):
    yield "fourteen", {task: sets.split_of(arguments.data / task) for task in arguments.tasks}
    bursts = {folder.name: sets.split_of(folder) for folder in sorted((arguments.data.parent / "bursts").iterdir())}
    bursts |= dict(sets.tracks(arguments.gtsrb)) if arguments.gtsrb else {}
    yield "bursts", bursts | (dict(sets.shelves(arguments.groceries)) if arguments.groceries else {})
    yield "gtsrb", {"gtsrb": sets.all_signs(arguments.gtsrb)} if arguments.gtsrb else {}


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
    options.add_argument("--only", nargs="+", choices=["fourteen", "bursts", "gtsrb"])
    options.add_argument("--tasks", nargs="+", default=FOURTEEN, help="of the fourteen")
    arguments = options.parse_args()
    print(machine())
    with remembered_features(arguments.out):
        for section, tasks in sections(arguments):
            gains = []
            for task, split in tasks.items() if section in (arguments.only or [section]) else ():
                plain, tuned = accuracies(arguments, task, split)
                report(f"{task}, {len(split.train)} pictures", f"{tuned - plain:+.1f}", f"{plain:.1f} to {tuned:.1f}")
                gains.append(tuned - plain)
            if gains:
                report(f"{section}: the mean gain, and the least", f"{fmean(gains):+.1f}", f"{min(gains):+.1f}")


if __name__ == "__main__":
    main()

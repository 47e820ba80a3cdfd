"""What the commands have in common: their options, and how they fail."""

import argparse
import sys
from contextlib import contextmanager
from pathlib import Path

from experiments.data.drawn import Drawn
from experiments.data.folders import Folders
from experiments.data.full import Full
from experiments.report import over_seeds
from experiments.study import Study
from expertgate import ExpertGateError

SIZE = 96
QUICK_SIZE = 32
QUICK_STEPS = 4


class Parser(argparse.ArgumentParser):
    """Has the options of every command. The command itself adds its other `sources` of pictures."""

    def __init__(self, description, size):
        super().__init__(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        self.sources = self.add_mutually_exclusive_group(required=True)
        self.sources.add_argument("--quick", action="store_true", help="a few drawn pictures, to see that it runs")
        if size:
            self.add_argument("--size", type=at_least(32), help=f"of the input, in pixels (default: {size})")
        self.length = self.add_mutually_exclusive_group()
        self.length.add_argument("--steps", type=at_least(1), help="of training on a task (default: the library's)")
        self.add_argument("--seed", type=at_least(0), default=0)
        self.add_argument("--device", help="cpu, cuda, cuda:N or mps (default: the best at hand)")
        self.add_argument("--out", type=Path, default=Path("runs"), help="for results and saved work (default: runs)")

    def error(self, message):
        self.exit(2, f"error: {message}. See --help.\n")


def at_least(least):
    def number(text):
        if not text.isdecimal() or not least <= int(text) < 2**31:
            raise argparse.ArgumentTypeError(f"give a whole number from {least} up, not {text!r}")
        return int(text)

    return number


@contextmanager
def one_line_errors():
    try:
        yield
    except ExpertGateError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error}. Check the path, its permissions and the free space.")
    except KeyboardInterrupt:
        sys.exit("stopped. Run the same command to resume.")


def main(description, run, **flags):
    """Call `run(study)` as the command line asks. Each of `flags`, given with its help, is passed on by name.

    `run` may give its chief figures, as {name: share}. With several seeds, their means are printed at the end.
    """
    parser = Parser(description, SIZE)
    parser.sources.add_argument(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help="holds classify/TASK/{train,test}/CLASS/ and imagenet-sample/",
    )
    parser.sources.add_argument(
        "--full",
        type=Path,
        metavar="ROOT",
        help="holds imagenet-sample/ (any general photos) and the full data sets, as TASK/{train,test}/CLASS/ or, for "
        "flowers, cars, aircraft, street-digits (SVHN) and mnist, as torchvision lays them out",
    )
    parser.length.add_argument("--epochs", type=at_least(1), help="passes over each task, instead of --steps")
    parser.add_argument("--seeds", type=at_least(1), default=1, help="how many to run, from --seed on")
    for flag, text in flags.items():
        parser.add_argument(f"--{flag.replace('_', '-')}", action="store_true", help=text)
    options = parser.parse_args()
    if options.quick:
        options.size = options.size or QUICK_SIZE
        options.steps = options.steps or (None if options.epochs else QUICK_STEPS)
    options.size = options.size or SIZE
    with one_line_errors():
        data = Drawn() if options.quick else Full(options.full) if options.full else Folders(options.data)
        seeds = range(options.seed, options.seed + options.seeds)
        each = (argparse.Namespace(**vars(options) | {"seed": seed}) for seed in seeds)
        runs = [run(Study(data, own), **{flag: getattr(options, flag) for flag in flags}) for own in each]
    if runs[1:] and runs[0]:
        print(over_seeds(runs))

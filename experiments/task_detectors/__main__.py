"""The experiments of Task Detectors for Progressive Systems, on four face tasks and nine Atari games."""

from pathlib import Path

from experiments.command import Parser, one_line_errors
from experiments.task_detectors import batch_size, classifier, columns, confusions, kamse, linked
from experiments.task_detectors.suites import Faces, Games

EXPERIMENTS = {
    one.__name__.rpartition(".")[2]: one for one in (confusions, batch_size, kamse, classifier, linked, columns)
}

parser = Parser(__doc__ + "".join(f"\n{name}: {one.__doc__}" for name, one in EXPERIMENTS.items()), size=None)
parser.add_argument("experiment", choices=[*EXPERIMENTS, "all"])
parser.sources.add_argument("--faces", type=Path, help="a folder of clean 64 x 64 pictures in train/ and test/")
parser.add_argument("--full", action="store_true", help="detectors of the paper's size, which need 7 GB to train")
options = parser.parse_args()
with one_line_errors():
    suites = Faces(options), Games(options)
    for name, experiment in EXPERIMENTS.items():
        if options.experiment in (name, "all"):
            experiment.run(*suites)

"""The accuracy matrix, forgetting and average incremental accuracy of a bank, over several orders of its tasks.

No task label is given at test time. Experts never change, so all forgetting is pictures lost to a later task's gate.
"""

from pathlib import Path
from statistics import fmean, stdev

from experiments.cache import Cache
from experiments.command import QUICK_SIZE, QUICK_STEPS, Parser, at_least, one_line_errors
from experiments.data.drawn import Drawn
from experiments.data.folders import existing, fingerprint
from experiments.data.sequences import choose_orders, choose_tasks
from experiments.methods.stages import accuracy_matrix
from experiments.metrics import MEASURES
from experiments.report import markdown, percent, publish
from experiments.study import recipe
from expertgate.encoders.weights import RESNET, SMALL
from expertgate.kinds.classify.body import Adapter, WholeNetwork


def parse():
    parser = Parser(__doc__, "the encoder's own")
    source = parser.sources.add_argument
    source("folders", nargs="*", default=[], type=Path, metavar="TASK_FOLDER", help="each holds {train,test}/CLASS/")
    source("--split-cifar100", type=Path, metavar="ROOT", help="holds cifar-100-python/, as torchvision lays it out")
    parser.add_argument("--tasks", type=at_least(2), default=10, help="to split CIFAR-100 into (default: 10)")
    parser.add_argument("--orders", type=at_least(1), default=3, help="the given one, then random ones (default: 3)")
    for option in "--preset", "--encoder", "--gate":
        parser.add_argument(option, help="as for `expertgate learn`")
    parser.add_argument("--reference", type=Path, help="as for `expertgate learn`")
    parser.add_argument("--tune", action="store_true", help="as for `expertgate learn`")
    return parser.parse_args()


def learning_options(options):
    """What `Bank.learn` is told, but for the reference photos."""
    learning = {name: getattr(options, name) for name in ("preset", "encoder", "gate", "tune", "steps", "seed")}
    if size := options.size or (QUICK_SIZE if options.quick and not options.encoder else None):
        usual = RESNET if options.preset or options.quick else SMALL
        learning["encoder"] = f"{options.encoder or usual}@{size}"
    if options.quick and (options.tune or options.preset):
        learning["steps"] = options.steps or QUICK_STEPS
    return learning


def run(options):
    (tasks, identity), learning = choose_tasks(options), learning_options(options)
    settings = {"data": identity, "tasks": list(tasks), **learning}
    if options.tune or options.preset:
        settings["recipes"] = [recipe(Adapter), recipe(WholeNetwork)]
    if options.reference:
        settings["reference"], learning["reference"] = fingerprint(existing(options.reference)), options.reference
    elif options.quick:
        learning["reference"] = Drawn().reference()
    cache, runs = Cache(options.out, "incremental", settings), []
    for order in choose_orders(len(tasks), options.orders, options.seed):
        matrix = accuracy_matrix(cache, tasks, order, learning, options.device)
        measures = {name: measure(matrix) for name, measure in MEASURES.items()}
        runs.append({"order": [list(tasks)[number] for number in order], "matrix": matrix, **measures})
    columns = {name: [found[name] for found in runs] for name in MEASURES}
    summary = {
        "mean": {name: fmean(values) for name, values in columns.items()},
        "standard deviation": {name: stdev(values) if len(runs) > 1 else None for name, values in columns.items()},
    }
    rows = {f"order {number}": found for number, found in enumerate(runs, start=1)}
    parts = [matrix_table(name, found["order"], found["matrix"]) for name, found in rows.items()]
    lines = [[name, *(percent(row[measure]) for measure in MEASURES)] for name, row in (rows | summary).items()]
    parts.append(markdown(["percent", *MEASURES], lines))
    publish(cache, "incremental", "Incremental learning", parts, {"orders": runs, **summary})


def matrix_table(title, order, matrix):
    rows = [
        [f"after {task}", *map(percent, row + [None] * (len(order) - len(row))), percent(fmean(row))]
        for task, row in zip(order, matrix, strict=True)
    ]
    return markdown([title, *order, "average"], rows)


if __name__ == "__main__":
    with one_line_errors():
        run(parse())

"""What `learn` costs beside its one encoder pass, and what `--add` loses beside learning at once.

The pass is timed inside the same call, from the first picture decoded to the last one encoded, so both see the same
machine. The first call also loads the encoder.
"""

from statistics import fmean
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.common import FOURTEEN, machine, parser, pictures, report
from expertgate import Bank


def time_learning(data, folder):
    ticks, ratios = [], {}
    bank = Bank(folder, progress=lambda stage, *_: stage == "encoding" and ticks.append(perf_counter()))
    for task in FOURTEEN:
        ticks.clear()
        start = perf_counter()
        examples = bank.learn(task, data / task).task.examples
        took, encoding = perf_counter() - start, ticks[-1] - ticks[0]
        ratios[task] = took / encoding
        print(f"  {task:14} {examples:4} pictures, {took:5.1f} s, {ratios[task]:.2f} passes", flush=True)
    mean = fmean(ratios.values())
    report("learn over one encoder pass", f"{mean:.2f}", "<= 1.3", mean <= 1.3)
    return bank


def grow(data, folder, name, comes_first, at_once):
    bank = Bank(folder)
    for task in at_once.tasks:
        paths, labels = pictures(data / task / "train")
        for first in True, False:
            rows = [row for row, label in enumerate(labels) if comes_first(row, labels, label) == first]
            bank.learn(task, [paths[row] for row in rows], [labels[row] for row in rows], add=not first)
    grown = bank.evaluate({task: data / task for task in at_once.tasks})
    gaps = [100 * (grown.tasks[task].oracle - scores.oracle) for task, scores in at_once.tasks.items()]
    print("  by task:", *(f"{task} {gap:+.1f}" for task, gap in zip(at_once.tasks, gaps, strict=True)))
    report(f"--add, {name}: points against learning at once", f"{fmean(gaps):+.2f}", ">= -0.5", fmean(gaps) >= -0.5)


def main():
    options = parser(__doc__)
    options.add_argument(
        "--grow", nargs="*", default=["flowers", "aircraft", "actions"], help="the tasks to try --add on"
    )
    arguments = options.parse_args()
    print(machine())
    with TemporaryDirectory() as folder:
        bank = time_learning(arguments.data, f"{folder}/once")
        if arguments.grow:
            at_once = bank.evaluate({task: arguments.data / task for task in arguments.grow})
            grow(arguments.data, f"{folder}/a", "more examples", lambda row, *_: row % 2 == 0, at_once)
            grow(
                arguments.data,
                f"{folder}/b",
                "more classes",
                lambda _, all_, label: label < all_[len(all_) // 2],
                at_once,
            )


if __name__ == "__main__":
    main()

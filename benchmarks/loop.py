"""Putting a bank of six right, and growing it: wrong labels, corrections, and the discovery of new classes.

DATA holds classify/, bursts/ and imagenet-sample/.
"""

from collections import Counter
from dataclasses import astuple
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.classify import STRANGERS
from benchmarks.common import SIX, machine, parser, report
from benchmarks.remembering import remembered_features
from benchmarks.truth import Trial, at_least, at_most, paths
from expertgate import Bank
from expertgate.report.contacts import by_group

OTHERS = STRANGERS, ("textures", "traffic-signs", "cifar100")


def wrong_labels(trial):
    random, swapped, named = Random(1), set(), set()
    for name in SIX:
        train = dict(trial.tasks[name].train)
        classes = sorted(set(train.values()))
        for path in random.sample([*train], len(train) // 20):
            train[path] = random.choice([label for label in classes if label != train[path]])
            swapped.add(str(path))
        named |= {one.input for one in Bank(trial.folder / f"swapped {name}").learn(name, [*train.items()]).suspects}
    at_least("5% of the labels swapped: of those named, swapped", len(named & swapped) / len(named), 0.8)
    at_least("5% of the labels swapped: of those swapped, named", len(named & swapped) / len(swapped), 0.7)


def discovery(trial, bank):
    own = [path for name in SIX for path in paths(trial.tasks[name].test)]
    for others in OTHERS:
        truth = {str(path): (name, label) for name in others for path, label in trial.tasks[name].test}
        groups = by_group(bank.discover([*own, *truth])).values()
        counts = [Counter(truth.get(one.input, one.input) for one in members) for members in groups]
        grouped, classes = sum(one.input in truth for members in groups for one in members), len(set(truth.values()))
        print(*others, sep=", ")
        at_least("  strangers grouped", grouped / len(truth), 0.8)
        report("  groups a class", f"{len(groups) / classes:.2f}", "at most 1.5", len(groups) <= 1.5 * classes)
        at_least("  purity", sum(max(one.values()) for one in counts) / sum(one.total() for one in counts), 0.85)


def corrections(trial, bank):
    """Every other test picture is reviewed."""

    def right(rows):
        answers = bank.predict([path for path, *_ in rows])
        return fmean(
            (one.task, one.label) == (task, label) for one, (_, task, label) in zip(answers, rows, strict=True)
        )

    rows = [(path, name, label) for name in SIX for path, label in trial.tasks[name].test]
    before, corrected = right(rows[1::2]), bank.correct(rows[::2])
    told = [astuple(one) for one in corrected.corrections]
    at_least(f"{len(told)} corrected pictures: answered rightly", right(told), 1)
    at_most("points that the others lose", before - right(rows[1::2]), 0.01)


def main():
    options = parser(__doc__, resumable=True)
    options.set_defaults(grocery=None, gtsrb=None)
    arguments = options.parse_args()
    print(machine())
    with TemporaryDirectory() as folder, remembered_features(arguments.out):
        trial, bank = Trial(arguments, Path(folder)), Bank(Path(folder) / "six")
        for name in SIX:
            bank.learn(name, trial.tasks[name].train)
        wrong_labels(trial)
        discovery(trial, bank)
        corrections(trial, bank)


if __name__ == "__main__":
    main()

"""Whether what a bank says of itself is true, with default settings, on pictures as people really take them.

DATA holds classify/, bursts/ and imagenet-sample/. The three other sets are checkouts of their public copies.
"""

from collections import defaultdict
from itertools import chain, count
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageFilter
from scipy.stats import mannwhitneyu

from benchmarks import sets
from benchmarks.classify import STRANGERS
from benchmarks.common import FOURTEEN, SIX, machine, parser, report
from benchmarks.remembering import remembered_features
from benchmarks.sets import by_class, some
from expertgate import Bank
from expertgate.results.intervals import with_interval

SECTIONS = {}


def section(measure):
    SECTIONS[measure.__name__] = measure
    return measure


class Trial:
    """The data, and new banks that share one encoder."""

    def __init__(self, arguments, folder):
        self.arguments, self.folder, self._numbers = arguments, folder, count()
        self.tasks = {name: sets.split_of(arguments.data / "classify" / name) for name in FOURTEEN}
        self.photos = sorted((arguments.data / "imagenet-sample").iterdir())[::5]
        self.bursts = {name: sets.split_of(arguments.data / "bursts" / name) for name in ("signs", "tiles")}
        self.bursts |= sets.shelves(arguments.grocery) if arguments.grocery else {}
        self.bursts |= sets.tracks(arguments.gtsrb) if arguments.gtsrb else {}

    def bank(self, *lessons):
        """With one task, taught each lesson in turn."""
        bank = Bank(self.folder / f"bank {next(self._numbers)}")
        for at, lesson in enumerate(lessons):
            bank.learn("task", lesson, add=at > 0)
        return bank

    def renamed(self, pairs):
        """Under random names, in a random order."""
        folder = self.folder / f"renamed {next(self._numbers)}"
        for number, (path, label) in enumerate(Random(0).sample(pairs, len(pairs))):
            (folder / label).mkdir(parents=True, exist_ok=True)
            (folder / label / f"{number:05}{path.suffix}").symlink_to(path.absolute())
        return folder


def paths(pairs):
    return [path for path, _ in pairs]


def unknown(bank, inputs):
    return fmean(one.task is None for one in bank.predict(inputs))


def stated_and_found(name, bank, test):
    (task,), found = bank.tasks(), bank.evaluate({"task": test})
    stated = with_interval(task.accuracy, task.accuracy_interval)
    about = f"{task.groups} groups, {found.unknown:.1%} unknown, calibration error {found.calibration_error:.3f}"
    print(f"  {name:14} stated {stated:>15}, found {found.balanced_accuracy:6.1%}; {about}", flush=True)
    return task, found


def at_most(measure, value, target):
    report(measure, f"{100 * value:.1f}", f"at most {100 * target:g}", value <= target)


def at_least(measure, value, target):
    report(measure, f"{100 * value:.1f}", f"at least {100 * target:g}", value >= target)


def gap(runs):
    return fmean(abs(task.accuracy - found.balanced_accuracy) for task, found in runs)


@section
def bursts(trial):
    runs = [stated_and_found(name, trial.bank(train), test) for name, (train, test) in trial.bursts.items()]
    at_most("bursts: stated against found accuracy", gap(runs), 0.06)
    at_most("bursts: own pictures turned away", fmean(found.unknown for _, found in runs), 0.08)
    at_most("bursts: calibration error, in hundredths", fmean(found.calibration_error for _, found in runs), 0.08)
    moves = []
    for (train, test), (task, found) in zip(trial.bursts.values(), runs, strict=True):
        bank = trial.bank(trial.renamed(train))
        moves += [bank.tasks()[0].accuracy - task.accuracy, unknown(bank, paths(test)) - found.unknown]
    at_most("renamed and shuffled: the largest move of either figure", max(map(abs, moves)), 0.01)


@section
def fourteen(trial):
    runs = [stated_and_found(name, trial.bank(train), test) for name, (train, test) in trial.tasks.items()]
    at_most("fourteen: stated against found accuracy", gap(runs), 0.03)
    held = sum(task.accuracy_interval[0] <= one.balanced_accuracy <= task.accuracy_interval[1] for task, one in runs)
    report("fourteen: intervals that hold the found accuracy", held, "at least 12", held >= 12)
    train, test = trial.tasks["textures"]
    uneven = [*chain(*(own[: 30 if at < 2 else 1] for at, own in enumerate(by_class(train).values())))]
    stated_and_found("uneven classes", trial.bank(uneven), test)


@section
def sequences(trial):
    bank = Bank(trial.folder / "sequence")
    for learned, (name, (train, _)) in enumerate(trial.tasks.items(), 1):
        bank.learn(name, train)
        if learned in (len(SIX), len(FOURTEEN)):
            found = bank.evaluate({name: trial.tasks[name].test for name in FOURTEEN[:learned]})
            shares = {name: f"{getattr(found, name):.2%}" for name in ("routing", "accuracy", "oracle", "unknown")}
            print(f"{learned} tasks in turn:", shares, f"calibration error {found.calibration_error:.3f}")
        if learned == len(SIX):
            others = [path for name in STRANGERS for path in paths(trial.tasks[name].test)]
            report(f"six: {', '.join(STRANGERS)} turned away", f"{unknown(bank, others):.1%}")


@section
def slip(trial):
    losses = {}
    for name, (train, test) in trial.tasks.items():
        bank, (stray, _) = trial.bank(train), Random(0).choice(test)
        rest = {"task": [pair for pair in test if pair[0] != stray]}
        before = bank.evaluate(rest).accuracy
        bank.learn("task", [(stray, "a slip")], add=True)
        losses[name] = before - bank.evaluate(rest).accuracy
        assert bank.predict(stray).label == "a slip"
    at_most(f"one photo under a new name: the worst loss ({max(losses, key=losses.get)})", max(losses.values()), 0.02)


@section
def pieces(trial):
    caught, stated = [], []
    for name in "scenes", "actions", "textures", "street-digits", "land-use", "steel-defects":
        train, _ = trial.tasks[name]
        banks = trial.bank(train), trial.bank(*by_class(train).values())
        (once, pieced), accuracies = (
            (unknown(one, trial.photos) for one in banks),
            [b.tasks()[0].accuracy for b in banks],
        )
        print(f"  {name:14} caught {once:.1%} and {pieced:.1%}; stated", *(f"{one:.1%}" for one in accuracies))
        caught.append(abs(once - pieced))
        stated.append(abs(accuracies[0] - accuracies[1]))
    at_most("a class at a time against at once: strangers caught, at worst", max(caught), 0.03)
    at_most("a class at a time against at once: stated accuracy, at worst", max(stated), 0.03)


@section
def untaught(trial):
    found = defaultdict(list)
    for name in SIX:
        train, test = trial.tasks[name]
        classes = [*by_class(train)]
        Random(0).shuffle(classes)
        for left_out in (classes[start::4] for start in range(4)):
            bank = trial.bank([pair for pair in train if pair[1] not in left_out])
            answers = [*zip(bank.predict(paths(test)), (label in left_out for _, label in test), strict=True)]
            new, own = ([one for one, is_new in answers if is_new == wanted] for wanted in (True, False))
            pairs = mannwhitneyu([one.novelty for one in new], [one.novelty for one in own]).statistic
            shares = (fmean(one.confidence >= 0.9 for one in new), fmean(one.task is None for one in new))
            found[name].append((*shares, pairs / len(new) / len(own)))
        print(f"  {name:14} sure, unknown and AUROC:", *(f"{one:.1%}" for one in np.mean(found[name], axis=0)))
    sure, _, auroc = np.mean([*found.values()], axis=(0, 1))
    at_most("a quarter of the classes untaught: answered at 0.9 or more", sure, 0.1)
    at_least("a quarter of the classes untaught: AUROC of novelty", auroc, 0.9)


def pictures_of_nothing(random):
    """Plain colours, gradients, and noise of any size, strength and blur."""
    for _ in range(10):
        width, height = random.integers(48, 400, 2)
        colour, other = random.integers(0, 256, (2, 3))
        yield np.full((height, width, 3), colour)
        yield np.linspace(colour, other, height)[:, None].repeat(width, 1)
        yield random.integers(0, 256, (height, width, 3))
        grain = random.normal(colour.mean(), random.uniform(5, 60), (height, width)).clip(0, 255).astype("uint8")
        yield np.asarray(Image.fromarray(grain).convert("RGB").filter(ImageFilter.GaussianBlur(random.uniform(0, 1))))


@section
def nothing(trial):
    blanks = [Image.fromarray(one.astype("uint8")) for one in pictures_of_nothing(np.random.default_rng(0))]
    shares = {name: unknown(trial.bank(train), blanks) for name, (train, _) in trial.tasks.items()}
    print(" ", *(f"{name} {share:.0%}" for name, share in shares.items() if share < 1))
    at_least("blank and noise pictures: unknown", fmean(shares.values()), 0.95)


@section
def strangers(trial):
    """A narrow task is three classes of one of the fourteen. A broad one has two of the fourteen as its classes."""
    random, found, photos = Random(0), defaultdict(list), trial.photos[::2]
    for task in FOURTEEN:
        other = random.choice([one for one in FOURTEEN if one != task])
        three = random.sample([*by_class(trial.tasks[task].train)], 3)
        narrow = [[pair for pair in split if pair[1] in three] for split in trial.tasks[task]]
        broad = [[(path, name) for name in (task, other) for path in paths(trial.tasks[name][at])] for at in (0, 1)]
        foreign = [*chain(*(paths(some(trial.tasks[name].test, 1)) for name in FOURTEEN if name not in (task, other)))]
        for breadth, (train, test) in {"narrow": narrow, "broad": broad}.items():
            for size in 5, 15, 30:
                bank = trial.bank(some(train, size))
                found[breadth, size].append([unknown(bank, one) for one in (photos, foreign, paths(some(test, 40)))])
    for (breadth, size), shares in found.items():
        caught, others, own = np.mean(shares, axis=0)
        at_least(f"{breadth} task, {size} a class: photos (other tasks {others:.1%}, own {own:.1%})", caught, 0.9)


@section
def drift(trial):
    styles = dict(sets.styles(trial.arguments.pacs)) if trial.arguments.pacs else {}
    for name, (train, test) in styles.items():
        bank = trial.bank(styles["photo"].train)
        before, named = unknown(bank, paths(test)), bool(bank.drift())
        bank.learn("task", some(train, 2), add=True)
        after = f"{unknown(bank, paths(test)):.1%} after two more a class"
        report(f"photos, asked about {name}: drift {'' if named else 'not '}named; unknown", f"{before:.1%}", after)


def main():
    options = parser(__doc__, resumable=True)
    options.add_argument("--grocery", type=Path, help="the Grocery Store Dataset")
    options.add_argument("--gtsrb", type=Path, help="the German Traffic Sign Recognition Benchmark")
    options.add_argument("--pacs", type=Path, help="PACS")
    options.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
    arguments = options.parse_args()
    print(machine())
    with TemporaryDirectory() as folder, remembered_features(arguments.out):
        trial = Trial(arguments, Path(folder))
        for name in arguments.only:
            SECTIONS[name](trial)


if __name__ == "__main__":
    main()

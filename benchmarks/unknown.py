"""How well small tasks turn strangers away, and what adding a narrow batch does to that.

A narrow task is three classes of one of the fourteen. A broad one has two whole tasks as its classes, as "birds" and
"cars" would be. The strangers are the test pictures of the other tasks.
"""

from random import Random
from statistics import fmean

import torch

from benchmarks.common import FOURTEEN, features, lesson_of, machine, parser, report
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import DEFAULT
from expertgate.gates.gaussian import GaussianGate
from expertgate.runtime.devices import choose_device


def learn(encoder, *lessons):
    """A gate, taught each lesson in turn. A lesson holds the features of each class."""
    state = statistics = None
    for classes in lessons:
        labels = torch.repeat_interleave(torch.tensor([len(one) for one in classes]))
        lesson = lesson_of(encoder, torch.cat(classes), labels, statistics)
        state, statistics = GaussianGate.fit(lesson, state), lesson.statistics
    return GaussianGate(state, statistics, encoder)


def most_typical(x, count):
    return x[(x - x.mean(0)).norm(dim=1).argsort()[:count]]


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    encoder, random, found = open_encoder(DEFAULT, choose_device(None)), Random(0), {}
    print(machine())
    train, test = (
        {task: features(encoder, arguments.data / task, split, arguments.out) for task in FOURTEEN}
        for split in ("train", "test")
    )
    for task in FOURTEEN:
        other, labels = random.choice([one for one in FOURTEEN if one != task]), random.sample(range(6), 3)
        for breadth, classes in (
            ("narrow", [(task, label) for label in labels]),
            ("broad", [(task, None), (other, None)]),
        ):
            taught, own = (
                [data[name][0] if label is None else data[name][0][data[name][1] == label] for name, label in classes]
                for data in (train, test)
            )
            taught = [x[random.sample(range(len(x)), len(x))] for x in taught]
            strangers = torch.cat([x for name, (x, _) in test.items() if name not in dict(classes)])
            for name, lessons in {
                "5 a class": [[x[:5] for x in taught]],
                "15 a class": [[x[:15] for x in taught]],
                "5, then the same again": [[x[:5] for x in taught]] * 2,
                "5, then the 5 most typical": [[x[:5] for x in taught], [most_typical(x[5:30], 5) for x in taught]],
            }.items():
                gate = learn(encoder, *lessons)
                away = [1 - float(gate.accepts(x).float().mean()) for x in (strangers, torch.cat(own))]
                found.setdefault(f"{breadth}, {name}", []).append(away)
    for name, shares in found.items():
        strangers, own = map(fmean, zip(*shares, strict=True))
        report(f"{name}: strangers and own pictures turned away", f"{strangers:.1%}", f"{own:.1%}")


if __name__ == "__main__":
    main()

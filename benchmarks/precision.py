"""What this machine's fastest precision costs beside float32, for banks learned in one and asked in either.

Each picture is encoded once in each precision. ATEN_CPU_CAPABILITY=avx2 gives the integers of an AVX2 processor.
"""

from itertools import product
from statistics import fmean

import torch

from benchmarks.classify import STRANGERS
from benchmarks.common import FOURTEEN, SIX, features, lesson_of, machine, parser, report
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import DEFAULT
from expertgate.engine.routing import route
from expertgate.gates.gaussian import GaussianGate
from expertgate.kinds.classify.linear import LinearExpert
from expertgate.runtime.devices import choose_device


def learn(encoder, x, labels):
    lesson = lesson_of(encoder, x, labels)
    gate = GaussianGate(GaussianGate.fit(lesson, None), lesson.statistics, encoder)
    return gate, LinearExpert(LinearExpert.fit(lesson, None).state, lesson.statistics, encoder)


def ask(bank, tests, tasks):
    """The accuracy, and the share of each task's pictures that is turned away."""
    gates, right, unknown = [bank[task][0] for task in tasks], [], {}
    router = GaussianGate.router(gates)
    for task, (x, labels) in tests.items():
        routes = route(router, gates, x)
        unknown[task] = float((~routes.known()).float().mean())
        if task in tasks:
            hits = (routes.chosen == tasks.index(task)) & (bank[task][1].logits(x).argmax(dim=1) == labels)
            right.append(float(hits.float().mean()))
    return fmean(right), unknown


def main():
    arguments = parser(__doc__, resumable=True).parse_args()
    print(machine())
    banks, tests = {}, {}
    for precision in None, torch.float32:
        encoder = open_encoder(DEFAULT, choose_device(None), precision)
        name = str(encoder.precision).removeprefix("torch.")
        train, tests[name] = (
            {task: features(encoder, arguments.data / task, split, arguments.out) for task in FOURTEEN}
            for split in ("train", "test")
        )
        banks[name] = {task: learn(encoder, *train[task]) for task in FOURTEEN}
    for learned, asked in product(banks, tests):
        (six, unknown), (fourteen, _) = (ask(banks[learned], tests[asked], tasks) for tasks in (SIX, FOURTEEN))
        away = (fmean(unknown[task] for task in tasks) for tasks in (STRANGERS, SIX))
        turned = "turned away: {:.1%} of strangers, {:.1%} of the six".format(*away)
        report(f"learned in {learned}, asked in {asked}: six, fourteen", f"{six:.2%} {fourteen:.2%}", turned)


if __name__ == "__main__":
    main()

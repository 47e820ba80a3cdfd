"""Training steps a second, for each kind of expert that trains. The data is drawn, or played."""

from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.common import machine, report
from expertgate import Bank, drawings


def lessons():
    pairs = list(drawings.draw("digits", 10))
    shuffled = [(picture, str(number % 2)) for number, (picture, _) in enumerate(pairs)]  # Or nothing is tuned.
    yield "--tune", "tuning", shuffled, {"tune": True, "steps": 20}
    yield "restore", "training", [(one.convert("L"), one) for one, _ in pairs], {"kind": "restore", "steps": 30}
    yield "forecast", "training", drawings.film("digits", 30), {"kind": "forecast", "steps": 30}
    yield "play, in steps of the game", "playing", "ALE/Breakout-v5", {"kind": "play", "steps": 1600}


def rate(stage, data, options):
    ticks = []
    with TemporaryDirectory() as folder:
        bank = Bank(folder, progress=lambda name, done, _: name == stage and ticks.append((done, perf_counter())))
        bank.learn("task", data, **options)
    (first, start), (last, end) = ticks[3], ticks[-1]
    return (last - first) / (end - start)


if __name__ == "__main__":
    print(machine())
    for name, *lesson in lessons():
        report(name, f"{rate(*lesson):.1f} /s")

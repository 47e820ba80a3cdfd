"""Every kind, gate and expert, learned on the default device, in a new folder, and asked there and on the CPU."""

import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageOps

from expertgate import Bank, drawings

LIGHT = {"encoder": "light@32"}


def drawn(task):
    """A wrong label gives tuning something to try for."""
    pairs = list(drawings.draw(task, 5))
    return [*pairs, (pairs[0][0].rotate(5), pairs[-1][1])]


def teach(path, lessons, inputs, **options):
    """Two tasks, so that the second can start from the first, or read from it."""
    bank = Bank(path)
    for task, data in lessons.items():
        bank.learn(task, data, **options)
    on_cpu = Bank(path, device="cpu", exact=True)
    for task in lessons:
        for here, there in zip(bank.predict(inputs, task=task), on_cpu.predict(inputs, task=task), strict=True):
            assert here.error is None and here.confidence == pytest.approx(there.confidence, abs=0.02)
            assert not here.output or np.abs(np.subtract(here.output, there.output, dtype=int)).mean() < 0.5
    return bank


def pictures(path, **options):
    lessons = {task: drawn(task) for task in ("shapes", "digits")}
    bank = teach(path, lessons, [picture for picture, _ in lessons["digits"][:2]], **options)
    bank.evaluate({"digits": lessons["digits"][::5]}, details=True)
    return bank


def linear(path):
    bank = pictures(path, **LIGHT)
    bank.learn("digits", drawings.draw("digits", 2, seed=1), add=True)
    bank.related(drawn("fabrics"))
    bank.merge("shapes", "digits", "both")


def restore(path, steps):
    clean = [picture for picture, _ in drawings.draw("shapes", 2)]
    lessons = {harm.__name__: [(harm(one), one) for one in clean] for harm in (ImageOps.invert, ImageOps.grayscale)}
    bank = teach(path, lessons, clean[:1], kind="restore", steps=steps, **LIGHT)
    bank.evaluate({"invert": lessons["invert"][:1]}, details=True)


def forecast(path, steps):
    lessons = {task: [drawings.film(task, 17)] for task in ("shapes", "digits")}
    bank = teach(path, lessons, [lessons["digits"][0][:3]], kind="forecast", steps=steps, **LIGHT)
    bank.evaluate({"digits": [lessons["digits"][0][:6]]}, details=True)


def anomaly(path):
    lessons = {product: [picture for picture, _ in drawings.part(product, 5)] for product in drawings.PRODUCTS}
    faulty, _ = next(drawings.part("washers", 1, "spot"))
    bank = teach(path, lessons, [faulty], kind="anomaly", encoder="small@56")
    bank.evaluate({"washers": [(lessons["washers"][0], "good"), (faulty, "spot")]}, details=True)


def play(path, steps):
    from games import Catch

    bank = Bank(path)
    for task in "first", "second":
        bank.learn(task, Catch, kind="play", steps=8 * steps)
    assert bank.play(Catch).scores and Bank(path, device="cpu").play(Catch).scores
    bank.evaluate({"first": [Catch().reset()[0]]})


def main_paths(steps):
    """By name. Each expert that is trained gets so many `steps`."""
    return {
        "linear": linear,
        "route": partial(pictures, kind="route", **LIGHT),
        "network": partial(pictures, expert="network", steps=steps, **LIGHT),
        "blend": partial(pictures, tune=True, steps=steps, **LIGHT),
        "adapter": partial(pictures, expert="adapter", steps=steps, encoder="small@32"),
        "side": partial(pictures, tune=True, steps=steps, encoder="small@32"),
        "column": partial(pictures, expert="column", steps=steps, **LIGHT),
        "autoencoder": partial(
            pictures, gate="autoencoder", reference=Path(__file__).with_name("stored") / "pictures", **LIGHT
        ),
        "detector": partial(pictures, gate="detector", **LIGHT),
        "restore": partial(restore, steps=steps),
        "forecast": partial(forecast, steps=steps),
        "anomaly": anomaly,
        **({"play": partial(play, steps=steps)} if sys.version_info < (3, 15) else {}),
    }

"""The task sequences, and what every benchmark prints first."""

import argparse
import os
import platform
import timeit
from pathlib import Path
from time import perf_counter

import torch

from expertgate import Bank
from expertgate.encoders.encoder import Encoded
from expertgate.engine.generalists import shipped
from expertgate.gaussians.statistics import Statistics
from expertgate.runtime.state import unpack
from expertgate.training.encoding import Encoding
from expertgate.training.groups import Clues
from expertgate.training.lesson import Context

SIX = ("scenes", "birds", "flowers", "cars", "aircraft", "actions")
FOURTEEN = (
    *SIX,
    "letters",
    "street-digits",
    "mnist",
    "land-use",
    "textures",
    "traffic-signs",
    "steel-defects",
    "cifar100",
)


def parser(description, resumable=False):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder that holds TASK/{train,test}/CLASS/")
    if resumable:
        parser.add_argument(
            "--out", type=Path, default=Path("runs/benchmarks"), help="finished work; delete it after a change"
        )
    return parser


def machine():
    cpu = torch.cpu.get_capabilities().get("cpu_name", platform.processor())
    gpu = f"{torch.cuda.get_device_name()}, " if torch.cuda.is_available() else ""
    cores = os.process_cpu_count()
    return f"{gpu}{cpu}, {cores} cores, {torch.backends.cpu.get_cpu_capability()}, torch {torch.__version__}"


def pictures(folder):
    """The paths in a folder of class folders, and their labels."""
    paths = sorted(Path(folder).glob("*/*"))
    return paths, [path.parent.name for path in paths]


def lesson_of(encoder, features, labels):
    """A lesson from features that were kept, as a bank with ImageNet's statistics would make it."""
    reference = Statistics.from_state(unpack(shipped(encoder.spec, "gaussian")[0]))
    clues = [Clues(str(label)) for label in labels.tolist()]
    classes = tuple(map(str, labels.unique().tolist()))
    encoding = Encoding(Context(encoder, reference=reference), "features", classes)
    encoding.add_encoded(Encoded(features, *[features[:, :0]] * 2), clues)
    return encoding.lesson()


def teach(path, tasks, **options):
    """A bank of `tasks`, each a name and the arguments of `learn`. It goes on from where an earlier run stopped."""
    bank = Bank(path)
    for name, data in tasks.items():
        if name not in (task.name for task in bank.tasks()):
            start = perf_counter()
            task = bank.learn(name, data, **options).task
            took = perf_counter() - start
            origin = f", from {task.source} by {task.transfer}" if task.source else ""
            print(f"  {name:14} {took:4.0f} s, {task.expert} expert{origin}", *task.parents, sep=", reads ", flush=True)
    return bank


def seconds(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def fastest(work, runs=10):
    """The seconds that `work` takes, once it is warm."""
    work()
    return min(timeit.repeat(work, number=1, repeat=runs))


def report(measure, value, target="", met=None):
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"{measure:58} {value:>9}  {target:14} {verdict}".rstrip(), flush=True)

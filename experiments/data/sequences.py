"""The tasks of an incremental run, as {task: {split: data}}, and the orders to learn them in."""

import math
from random import Random

from experiments.data.drawn import drawn
from experiments.data.folders import existing, fingerprint
from experiments.data.full import split_cifar100
from expertgate import DataError, drawings
from expertgate.inputs import read_examples

SPLITS = ("train", "test")


def choose_tasks(options):
    """The tasks that the command line names, and what tells them from any others."""
    if options.quick:
        return {task: {split: drawn(task, split) for split in SPLITS} for task in drawings.TASKS}, "drawn"
    if options.split_cifar100:
        return split_cifar100(options.split_cifar100, options.tasks, options.seed), "cifar100"
    tasks = {folder.resolve().name: _splits(folder) for folder in options.folders}
    if len(tasks) < len(options.folders):
        raise DataError("two folders have the same name, and a task is named after its folder. Rename one.")
    if len(tasks) < 2:
        raise DataError("a sequence needs at least two tasks. Give a folder for each.")
    return tasks, fingerprint(*options.folders)


def choose_orders(tasks, count, seed):
    """The given order of so many tasks, then different random ones: `count` in all, or as many as there are."""
    random, orders = Random(seed), [list(range(tasks))]
    while len(orders) < min(count, math.factorial(tasks)):
        if (order := random.sample(range(tasks), tasks)) not in orders:
            orders.append(order)
    return orders


def _splits(folder):
    train, test = (read_examples(existing(folder), labelled=True, split=split) for split in SPLITS)
    if train.origin == test.origin:
        raise DataError(f"{folder} has no train/ and test/, so it would be tested on what it learned. Split it.")
    return dict.fromkeys(SPLITS, folder)

"""Restoring faces with the task given: columns with laterals, independent columns, and one fine-tuned network."""

from copy import replace
from functools import cache, partial

import torch

from experiments.report import markdown, publish
from expertgate.kinds.restore.restorer import fit_column, gain, make_column
from expertgate.progressive import ProgressiveNet
from expertgate.runtime.threads import seeded

STEPS = 300
METHODS = {"columns with laterals": "all", "independent columns": [], "one fine-tuned network": None}


def gains(faces, tasks, exam, parents):
    """The decibels gained on each task's test pairs, after all the tasks have been learned."""
    net, column = ProgressiveNet(make_column), {task: tasks[0] if parents is None else task for task in tasks}
    for task in tasks:
        lesson = faces.lesson(task)
        lesson = replace(lesson, context=replace(lesson.context, steps=faces.options.steps or STEPS))
        with seeded(lesson.context.seed) as random:
            if column[task] not in net:
                net.add(task, parents=parents or [], outputs=3).to(lesson.encoder.device)
        fit_column(net, column[task], lesson, torch.arange(len(lesson.material.pairs)), random)
    return {task: gain(net, column[task], exam(task), torch.arange(len(exam(task).material.pairs))) for task in tasks}


def run(faces, games):
    tasks, exam = faces.tasks[1:], cache(partial(faces.read, split="test"))  # Reconstruction needs no learning.
    found = {
        name: faces.cache.json(f"columns/{name}", partial(gains, faces, tasks, exam, parents))
        for name, parents in METHODS.items()
    }
    rows = [[name, *(f"{value:+.2f}" for value in row.values())] for name, row in found.items()]
    publish(faces.cache, "columns", "Columns and laterals", [markdown(["dB gained", *tasks], rows)], found)

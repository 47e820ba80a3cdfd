"""Detectors for games trained with KAMSE, against plain MSE."""

import torch

from experiments.report import markdown, publish
from experiments.task_detectors.scores import confusion, errors, f1
from expertgate.kinds.play.frames import KAPPA


def run(faces, games):
    found = {}
    for name, kappa in ("KAMSE", KAPPA), ("MSE", 0):
        each = errors(games, kappa)
        matrix = confusion(each)
        others = [
            one.index_fill(1, torch.tensor(own), torch.inf).amin(1) / one[:, own]
            for own, one in enumerate(each.values())
        ]
        found[name] = {
            "misrouted": int(matrix.sum() - matrix.trace()),
            "f1": f1(matrix),
            "margin": torch.cat(others).median().item(),
        }
    rows = [[name, one["misrouted"], f"{one['f1']:.4f}", f"{one['margin']:.0f}"] for name, one in found.items()]
    header = ["loss", "misrouted", "F1", "the best other detector's error over its own, median"]
    publish(games.cache, "kamse", "KAMSE against MSE", [markdown(header, rows)], found)

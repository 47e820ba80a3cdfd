"""Drawn pictures that stand in for the paper's tasks. They show that a command works, and nothing about the method."""

from PIL import ImageFilter, ImageOps

from benchmarks.common import FOURTEEN
from expertgate import drawings

PER_CLASS = {"train": 10, "test": 4}
# There are only four drawn tasks, so each comes in several looks.
LOOKS = (lambda picture: picture, ImageOps.invert, lambda picture: picture.filter(ImageFilter.FIND_EDGES))


class Drawn:
    name = identity = "drawn"

    def split(self, task, split):
        look, drawing = divmod(FOURTEEN.index(task), len(drawings.TASKS))
        return [(LOOKS[look](picture), label) for picture, label in drawn(drawings.TASKS[drawing], split)]

    def reference(self):
        pictures = [picture for task in drawings.TASKS for picture, _ in drawings.draw(task, 2, seed=2)]
        return [look(picture) for look in LOOKS for picture in pictures]


def drawn(task, split):
    return list(drawings.draw(task, PER_CLASS[split], seed=int(split == "test")))

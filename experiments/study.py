"""One choice of data and settings, and the pictures and features that every method reads under it."""

from copy import replace
from dataclasses import dataclass
from functools import cache, cached_property

import torch

from experiments.cache import Cache, say
from expertgate import DataError
from expertgate.encoders.encoder import open_encoder
from expertgate.encoders.weights import RESNET
from expertgate.inputs import read_examples
from expertgate.inputs.batches import decode_items
from expertgate.kinds.classify.body import WholeNetwork
from expertgate.kinds.classify.classifier import BATCH, KEEPING
from expertgate.runtime.devices import choose_device
from expertgate.runtime.spool import Spool
from expertgate.training.encoding import encode_examples
from expertgate.training.lesson import Context


@dataclass(frozen=True)
class Exam:
    """A task's test pictures. A class that training never saw has the label -1, which no answer matches."""

    pixels: Spool
    labels: torch.Tensor


class Study:
    def __init__(self, data, options):
        self.data, self.options = data, options
        self.device = choose_device(options.device)
        self.encoder_name = f"{RESNET}@{options.size}"
        settings = {"data": data.identity, "encoder": self.encoder_name, "recipe": recipe(WholeNetwork)}
        settings |= {"steps": options.steps, "epochs": options.epochs, "seed": options.seed}
        self.cache = Cache(options.out, f"{data.name}-{options.size}px", settings)
        self.examples, self.exam, self._lesson = cache(self._examples), cache(self._exam), cache(self._read_lesson)

    @cached_property
    def encoder(self):
        return open_encoder(self.encoder_name, self.device)

    def random(self, draw=0):
        return torch.Generator().manual_seed(self.options.seed + draw)

    def check(self, tasks):
        """Find a missing data set now, and not after an hour of training."""
        self.data.reference()
        for task in tasks:
            self.examples(task, "train"), self.examples(task, "test")

    def steps(self, task):
        """How long every method trains on the task. None leaves it to the library."""
        epochs = self.options.epochs
        return max(1, epochs * len(self.examples(task, "train")) // BATCH) if epochs else self.options.steps

    def lesson(self, task, sources=()):
        return replace(self._lesson(task), sources=tuple(sources))

    def features(self, task):
        """The frozen network's `train` and `test` features, their labels, and the rows that each of the folds fits."""

        def encode():
            lesson, exam = self._lesson(task), self.exam(task)
            test = [self.encoder.encode(exam.pixels[rows]).features for rows in chunks(exam.pixels)]
            return {
                "train": lesson.features[:],
                "train_labels": lesson.labels,
                "folds": torch.stack([torch.isin(torch.arange(len(lesson.labels)), f.rest) for f in lesson.folds.each]),
                "test": torch.cat(test),
                "test_labels": exam.labels,
            }

        return self.cache.tensors(f"features/{task}", encode)

    def _examples(self, task, split):
        return read_examples(self.data.split(task, split), labelled=True, split=split)

    def _read_lesson(self, task):
        context = Context(self.encoder, needs=frozenset({"pixels"}), seed=self.options.seed, steps=self.steps(task))
        return encode_examples(self.examples(task, "train"), context)

    def _exam(self, task):
        numbers = {name: number for number, name in enumerate(self.examples(task, "train").classes)}
        pixels, labels = Spool(), []
        for batch in readable(self.examples(task, "test"), self.options.size):
            pixels.append(batch.pixels)
            labels += [numbers.get(item.label, -1) for item in batch.items]
        return Exam(pixels, torch.tensor(labels))


def recipe(body):
    """The library's defaults for training. They are part of the settings, so a change to them starts afresh."""
    return {"epochs": body.epochs, "most_steps": body.most_steps, "rate": body.rate, "batch": BATCH, "lwf": KEEPING}


def readable(examples, size, whole=None):
    """Batches of the pictures that can be read. As in `Bank.evaluate`, the others do not count."""
    count = 0
    for batch in decode_items(examples, size, whole=whole):
        for skipped in batch.skipped:
            say(f"skipped {skipped}")
        if batch.items:
            count += 1
            yield batch
    if not count:
        raise DataError(f"{examples.origin} holds no readable picture. Check the files.")


def chunks(spool):
    return torch.arange(len(spool)).split(256)


def share(right):
    return right.double().mean().item()

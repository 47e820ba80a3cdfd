"""The two sets of tasks: each gives a lesson to learn from, and pixels to route."""

from copy import replace
from functools import cache, cached_property

import torch

from benchmarks import atari
from benchmarks.faces import DAMAGES, write_tasks
from experiments.cache import Cache
from experiments.data.folders import existing, fingerprint
from experiments.study import readable
from expertgate import drawings
from expertgate.encoders.encoder import Encoder
from expertgate.encoders.weights import resolve
from expertgate.gates import detector
from expertgate.inputs.finding import find_inputs
from expertgate.kinds.play.environment import Game
from expertgate.kinds.play.frames import GAME_LATENT, encode_game, kamse_on
from expertgate.kinds.restore.pairs import read_pairs
from expertgate.kinds.restore.reading import PairReader
from expertgate.runtime.devices import choose_device
from expertgate.training.lesson import Context


class Suite:
    def __init__(self, options, **settings):
        self.options, self.lesson = options, cache(self._lesson)
        recipe = {name: value for name, value in vars(detector).items() if name.isupper()}
        settings |= {"quick": options.quick, "seed": options.seed, "steps": options.steps, "detector": recipe}
        settings["full"] = options.full
        self.cache = Cache(options.out, self.name, settings)

    @cached_property
    def encoder(self):
        spec, weights = resolve("light")
        return Encoder(
            replace(spec, close_up=self.name == "faces"), lambda: weights, choose_device(self.options.device)
        )

    def test(self, task):
        def decode():
            return {"pixels": torch.cat([batch.pixels for batch in readable(self._test(task), detector.SIZE)])}

        return self.cache.tensors(f"test/{task}", decode)["pixels"]

    def _lesson(self, task):
        return self.read(task, "train")

    def context(self, *needs):
        return Context(self.encoder, needs=frozenset(needs), seed=self.options.seed)


class Faces(Suite):
    name, tasks = "faces", tuple(DAMAGES)
    latent = detector.LATENT

    def __init__(self, options):
        super().__init__(options, data=None if options.quick else fingerprint(existing(options.faces)))

    def read(self, task, split):
        return PairReader().encode(self._pairs(task, split), self.context("pixels", "crops"))

    def loss(self, lesson, kappa):
        return detector.mse

    def _test(self, task):
        return self._pairs(task, "test")

    def _pairs(self, task, split):
        if self.options.quick:
            clean = (picture.resize((64, 64)) for picture, _ in drawings.draw("landscapes", 8, seed=len(split)))
        else:
            clean = (item.load() for item in find_inputs(existing(self.options.faces / split)))
        return read_pairs(write_tasks(clean, self.cache.folder / "pictures", split)[task], split=split)


class Games(Suite):
    name, latent = "games", GAME_LATENT

    def __init__(self, options):
        super().__init__(options)
        self.tasks = atari.NINE[:2] if options.quick else atari.NINE

    def read(self, task, split):
        return encode_game(Game(atari.game_id(task)), self.context(), frames=30 if self.options.quick else 2200)

    def loss(self, lesson, kappa):
        return kamse_on(lesson.material.following, kappa)

    def _test(self, task):
        return find_inputs(atari.random_frames(atari.game_id(task), 16 if self.options.quick else atari.TEST_FRAMES))

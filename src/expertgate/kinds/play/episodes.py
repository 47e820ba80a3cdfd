"""Whole episodes with no task label: the gates choose an expert from the frames."""

from collections import Counter, deque
from itertools import batched
from random import Random

import torch

from expertgate.errors import Option, OptionError
from expertgate.inputs import load_picture
from expertgate.inputs.batches import Batch
from expertgate.kinds.play.environment import Game, Running, started
from expertgate.kinds.play.replay import HISTORY
from expertgate.kinds.protocol import Episodes, Streams
from expertgate.results.answers import Played

MOST_STEPS = 27_000  # Half an hour of an Atari game.
AT_ONCE = 20
UNSEEN = 2**31  # Training uses small seeds, so episodes from here on are new.
# A greedy player can repeat one idle action for ever, as before a serve.
EXPLORATION = 0.01


class _Episode:
    def __init__(self, game: Running, seed: int) -> None:
        self.game, self.seed, self._random = game, seed, Random(seed)
        self.frames = deque([self.game.frame] * HISTORY, HISTORY)

    def step(self, action: int) -> None:
        """An expert of another game may ask for an action that this one lacks."""
        if self._random.random() < EXPLORATION or action not in self.game.actions:
            action = self._random.choice(self.game.actions)
        self.game.step(action)
        self.frames.appendleft(self.game.frame)


def play_episodes(streams: Streams, size: int, game: Game, options: Episodes) -> Played:
    seeds, most = options.seeds, MOST_STEPS if options.steps is None else options.steps
    if not seeds or seeds[0] < 0 or most < 1:
        remedy = "Give a whole number in range."
        raise OptionError(t"{Option('episodes')} and {Option('steps')} start at 1, and {Option('seed')} at 0.", remedy)
    scores, chosen, unknown = list[float](), Counter[str](), 0
    for some in batched(seeds, AT_ONCE, strict=False):
        with started(game, size, [UNSEEN + seed for seed in some]) as games:
            episodes = list(map(_Episode, games, some, strict=True))
            while live := [one for one in episodes if not one.game.over and one.game.steps < most]:
                options.progress("playing", len(scores) + len(episodes) - len(live), len(seeds))
                if options.watch:
                    for one in live:
                        options.watch(one.seed - seeds[0], load_picture(one.game.observation))
                stacks = torch.stack([torch.cat([*one.frames]) for one in live])
                answers = streams(Batch([], stacks[:, :3], list(stacks), []), [one.seed for one in live])
                for one, (answer, known) in zip(live, answers, strict=True):
                    one.step(answer.action or 0)
                    chosen[answer.task] += 1
                    unknown += not known
        scores += [one.score for one in games]
    return Played(tuple(scores), dict(chosen.most_common()), unknown)

"""Whole episodes with no task label: the gates choose an expert from the frames."""

from collections import Counter, deque
from collections.abc import Callable
from copy import replace
from itertools import batched
from random import Random

import torch
from PIL import Image

from expertgate.errors import BankError
from expertgate.games import HISTORY, Game, Running, started
from expertgate.inputs import load_picture
from expertgate.loaded import Snapshot
from expertgate.progress import Progress
from expertgate.results import Played
from expertgate.routing import LIVE_WINDOW, Window, decide

MOST_STEPS = 27_000  # Half an hour of an Atari game.
AT_ONCE = 20
UNSEEN = 2**31  # Training uses small seeds, so episodes from here on are new.
# A greedy player can repeat one idle action for ever, as before a serve.
EXPLORATION = 0.01


class _Episode:
    def __init__(self, game: Running, seed: int) -> None:
        self.game, self.window, self._random = game, Window(LIVE_WINDOW), Random(seed)
        self.frames = deque([self.game.frame] * HISTORY, HISTORY)

    def step(self, action: int) -> None:
        """An expert of another game may ask for an action that this one lacks."""
        if self._random.random() < EXPLORATION or action not in self.game.actions:
            action = self._random.choice(self.game.actions)
        self.game.step(action)
        self.frames.appendleft(self.game.frame)


def play(
    bank: Snapshot,
    game: Game,
    seeds: range,
    most_steps: int,
    watch: Callable[[int, Image.Image], None] | None,
    progress: Progress,
) -> Played:
    if bank.setup.kind != "play":
        raise BankError(f"this is a {bank.setup.kind} bank, which plays no games. Learn one with --kind play.")
    if not seeds or seeds[0] < 0 or most_steps < 1:
        raise BankError("--episodes and --steps start at 1, and --seed at 0. Give a whole number in range.")
    scores, chosen, unknown = list[float](), Counter[str](), 0
    for some in batched(seeds, AT_ONCE, strict=False):
        first = len(scores)
        with started(game, bank.setup.encoder.size, [UNSEEN + seed for seed in some]) as games:
            episodes = list(map(_Episode, games, some, strict=False))
            while live := [one for one in episodes if not one.game.over and one.game.steps < most_steps]:
                progress("playing", first + len(episodes) - len(live), len(seeds))
                if watch:
                    for one in live:
                        watch(first + episodes.index(one), load_picture(one.game.observation))
                tasks, known = _step(bank, live)
                chosen.update(tasks)
                unknown += known.count(False)
        scores += [one.score for one in games]
    return Played(tuple(scores), dict(chosen.most_common()), unknown)


@torch.no_grad()
def _step(bank: Snapshot, episodes: list[_Episode]) -> tuple[list[str], list[bool]]:
    """One step of each episode: the task that played it, and whether its gate accepted the frame."""
    stacks = torch.stack([torch.cat([*one.frames]) for one in episodes])
    encoded = bank.encoder.encode(stacks[:, :3])
    inputs = getattr(encoded, bank.gates[0].reads)
    alone = bank.router.probabilities(inputs)
    smoothed = [one.window.smooth(bank.router, own) for one, own in zip(episodes, alone.split(1), strict=True)]
    routes = decide(alone, torch.cat(smoothed), bank.gates, inputs)
    for row, (one, task) in enumerate(zip(episodes, routes.chosen.tolist(), strict=True)):
        # One at a time, so that rounding cannot make an episode depend on those beside it.
        own = replace(encoded[torch.tensor([row])], pixels=stacks[row, None])
        one.step(int(bank.expert(bank.tasks[task]).predict(own)))
    return [bank.tasks[task].name for task in routes.chosen.tolist()], routes.known.tolist()

"""Several games played in step, and a memory of what happened in them.

Libraries' replay buffers keep each observation, a stack of frames, twice. This keeps each frame once: an eighth.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

import torch
from torch import Tensor

from expertgate.kinds.play.environment import Game, Running, started

GAMES = 8
HISTORY = 4
MOST_BYTES = 1200 * 10**6


class Replay:
    """Rows are moments, in a ring, and columns are games. Row t holds a frame, and what came of the action on it.

    The frame at which a time limit cuts an episode short has a row too, with no action: its value is still needed.
    """

    def __init__(self, games: list[Running], size: int, steps: int) -> None:
        self.games, self.actions = games, games[0].actions
        self._length = min(steps // GAMES + 1, MOST_BYTES // (GAMES * 3 * size**2)) + 2 * HISTORY
        self._frames = torch.empty(self._length, GAMES, 3, size, size, dtype=torch.uint8)
        self._choices, self._ages = torch.zeros(2, self._length, GAMES, dtype=torch.long)
        self._rewards, self._ends, self._cuts = torch.zeros(3, self._length, GAMES)
        self.now = 0
        self.scores: list[float] = []
        self._look()

    @classmethod
    @contextmanager
    def of(cls, game: Game, size: int, steps: int, seed: int) -> Iterator[Self]:
        with started(game, size, range(seed * GAMES, (seed + 1) * GAMES)) as games:
            yield cls(games, size, steps)

    def step(self, choices: Sequence[int]) -> None:
        """`choices` are positions in `actions`."""
        row = self.now % self._length
        self._choices[row] = torch.tensor(choices)
        for column, (game, choice) in enumerate(zip(self.games, choices, strict=True)):
            cut = game.over
            self._rewards[row, column], self._ends[row, column] = (0, False) if cut else game.step(self.actions[choice])
            if cut or game.terminated:
                self.scores.append(game.score)
                game.restart()
        self.now += 1
        self._look()

    def play_at_random(self, steps: int, random: torch.Generator) -> None:
        for choices in torch.randint(len(self.actions), (steps // GAMES, GAMES), generator=random).tolist():
            self.step(choices)

    def latest(self) -> Tensor:
        return self.stacks(torch.full((GAMES,), self.now), torch.arange(GAMES))

    def stacks(self, moments: Tensor, games: Tensor) -> Tensor:
        """(samples, 3 * HISTORY, size, size), the newest frame first. An episode's first frame stands for its past."""
        back = torch.arange(HISTORY).minimum(self._ages[moments % self._length, games, None])
        rows = (moments[:, None] - back) % self._length * GAMES + games[:, None]
        # This copies whole frames, where indexing would copy byte by byte.
        return self._frames.flatten(0, 1).index_select(0, rows.flatten()).view(len(rows), -1, *self._frames.shape[3:])

    def draw(self, count: int, ahead: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
        """Moments and games whose next `ahead` steps are known."""
        oldest = max(0, self.now - self._length + HISTORY)
        moments = torch.randint(oldest, self.now - ahead + 1, (count,), generator=random)
        return moments, torch.randint(GAMES, (count,), generator=random)

    def outcomes(self, moments: Tensor, games: Tensor, ahead: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The choices made, (samples,); the rewards and ends of the next steps, (samples, ahead); and how many of those
        steps come before a time limit, (samples,)."""
        rows, columns = (moments[:, None] + torch.arange(ahead)) % self._length, games[:, None]
        spans = (1 - self._cuts[rows, columns]).cumprod(dim=1).sum(dim=1).long()
        return self._choices[rows[:, 0], games], self._rewards[rows, columns], self._ends[rows, columns], spans

    def sample(self, count: int, random: torch.Generator) -> Tensor:
        """(up to `count`, 6, size, size): frames from all that is remembered, in order, each with the one after it."""
        moments, games = self.draw(count, 1, random)
        games, moments = torch.stack([games, moments]).unique(dim=1)
        # After an episode's last frame comes another episode, so that frame stands for its own future.
        after = moments + (self._ages[(moments + 1) % self._length, games] > 0)
        return torch.cat([self._frames[at % self._length, games] for at in (moments, after)], dim=1)

    def _look(self) -> None:
        self._frames[self.now % self._length] = torch.stack([game.frame for game in self.games])
        self._ages[self.now % self._length] = torch.tensor([game.steps for game in self.games])
        self._cuts[self.now % self._length] = torch.tensor([game.over for game in self.games])

"""Tiny picture games, as Gymnasium environments."""

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")


class Catch(gymnasium.Env):
    """A ball falls down one of five lanes, and a paddle moves under it. A catch scores 1."""

    def __init__(self, colour=(255, 255, 255), ground=0, moves=(-1, 0, 1), first=0):
        self.colour, self.ground, self.moves = colour, ground, moves
        self.action_space = gymnasium.spaces.Discrete(len(moves), start=first)
        self.observation_space = gymnasium.spaces.Box(0, 255, (30, 25, 3), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        np.random.RandomState(seed)  # As many games do. It takes only 32 bits.
        self.row, (self.ball, self.paddle) = 0, self.np_random.integers(5, size=2)
        return self.frame(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.row, self.paddle = self.row + 1, np.clip(self.paddle + self.moves[action - self.action_space.start], 0, 4)
        return self.frame(), float(self.row == 5 and self.ball == self.paddle), self.row == 5, False, {}

    def frame(self):
        cells = np.full((6, 5, 3), self.ground, np.uint8)
        cells[self.row, self.ball] = cells[5, self.paddle] = self.colour
        return cells.repeat(5, 0).repeat(5, 1)


class Saver(Catch):
    """Action 0 takes 1 and ends the game. Action 1 takes 0.4 and goes on, which is worth more."""

    def step(self, action):
        return self.frame(), (1.0, 0.4, 0.0)[action], action != 1, False, {}


gymnasium.register("Saver-v0", Saver, max_episode_steps=1)
gymnasium.register("Catch-v0", Catch)
gymnasium.register(
    "RedCatch-v0", Catch, kwargs={"colour": (200, 0, 0), "ground": 220, "moves": (1, -1, 0, 0), "first": 3}
)
gymnasium.register("InvertedCatch-v0", Catch, kwargs={"moves": (1, 0, -1)})

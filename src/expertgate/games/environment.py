"""Any environment with picture observations and discrete actions."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch

from expertgate.errors import DataError
from expertgate.extras import require
from expertgate.inputs import load_picture


@dataclass(frozen=True)
class Game:
    source: str | Callable[[], Any]
    """A Gymnasium id, or a function that makes the environment."""

    @classmethod
    def of(cls, data: object) -> "Game":
        if not (isinstance(data, str) or callable(data)):
            raise DataError(f"{data!r} is not a game. Give a Gymnasium id, such as ALE/Pong-v5, or a function.")
        if callable(data) and data() is data():
            raise DataError(
                "the function gives one environment every time, and several must run. Make a new one in it."
            )
        return cls(data)

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else getattr(self.source, "__name__", "the game")

    def make(self) -> Any:
        gymnasium = require("gymnasium", "play")
        if find_spec("ale_py"):
            ale = import_module("ale_py")  # This registers the Atari games.
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        if isinstance(self.source, str) and not re.fullmatch(r"(\w[\w.]*:)?[^:]+", self.source):
            raise DataError(f"{self.name!r} is not a Gymnasium id. Write ALE/Pong-v5, or module:Name-v0 for your own.")
        try:
            environment = gymnasium.make(self.source) if isinstance(self.source, str) else self.source()
        except (gymnasium.error.Error, ImportError) as error:
            cause = str(error).partition("\n")[0]
            fix = (
                "Install its module, or put it on PYTHONPATH" if ":" in self.name else "Give an id such as ALE/Pong-v5"
            )
            # Gymnasium's own words say what to install.
            advice = "" if isinstance(error, gymnasium.error.DependencyNotInstalled) else f" {fix}."
            raise DataError(f"cannot start {self.name}: {cause}{advice}") from error
        if not isinstance(environment.action_space, gymnasium.spaces.Discrete):
            raise DataError(f"the actions of {self.name} are not discrete. Wrap it so that they are.")
        shape: Any = environment.observation_space.shape or ()
        if len(shape) < 2:
            raise DataError(f"{self.name} does not show pictures. Wrap it in gymnasium's AddRenderObservation.")
        if len(shape) > 2 and not (len(shape) == 3 and {shape[0], shape[2]} & {1, 3}):
            raise DataError(f"{self.name} shows {shape}, not one grey or RGB frame. Leave out any stacking of frames.")
        return environment


class Running:
    """One game being played. `frame` is what the encoder would be given: uint8, (3, size, size)."""

    def __init__(self, game: Game, size: int, seed: int) -> None:
        self.environment, self._size = game.make(), size
        space = self.environment.action_space
        self.actions = range(int(space.start), int(space.start + space.n))
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.score, self.steps, self.over = 0.0, 0, False
        self._see(*self.environment.reset(seed=seed))

    def step(self, action: int) -> tuple[float, bool]:
        """The reward, and whether the episode or a life ended."""
        lives = self._lives
        observation, reward, terminated, truncated, info = self.environment.step(action)
        self.score, self.steps, self.over = self.score + float(reward), self.steps + 1, bool(terminated or truncated)
        self._see(observation, info)
        return float(reward), self.over or self._lives < lives

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation, self._lives = observation, int(info.get("lives", 0))
        self.frame = torch.from_numpy(np.array(load_picture(observation, self._size))).permute(2, 0, 1)

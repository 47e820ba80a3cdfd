"""Any environment with picture observations and discrete actions."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from expertgate.errors import DataError
from expertgate.inputs import load_picture
from expertgate.inputs.batches import as_tensor
from expertgate.runtime.importing import require


@dataclass(frozen=True)
class Game:
    source: str | Callable[[], Any]
    """A Gymnasium id, or a function that makes the environment."""

    @classmethod
    def of(cls, data: object) -> Game:
        if not (isinstance(data, str) or callable(data)):
            raise DataError(f"{data!r} is not a game.", "Give a Gymnasium id, such as ALE/Pong-v5, or a function.")
        return cls(data)

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else getattr(self.source, "__name__", "the game")

    def make(self) -> Any:
        gymnasium = require("gymnasium", "play")
        if self.name.startswith("ALE/") or find_spec("ale_py"):
            ale = require("ale_py", "play")  # This registers the Atari games.
            ale.ALEInterface.setLoggerMode(ale.LoggerMode.Error)
        if isinstance(self.source, str) and not re.fullmatch(r"(\w[\w.]*:)?[^:]+", self.source):
            remedy = "Write ALE/Pong-v5, or module:Name-v0 for your own."
            raise DataError(f"{self.name!r} is not a Gymnasium id.", remedy)
        try:
            environment = gymnasium.make(self.source) if isinstance(self.source, str) else self.source()
        except (gymnasium.error.Error, ImportError) as error:
            cause = str(error).partition("\n")[0]
            own = "Install its module, or put it on PYTHONPATH"
            fix = own if ":" in self.name else "Give an id such as ALE/Pong-v5"
            # Gymnasium's own words say what to install.
            advice = "" if isinstance(error, gymnasium.error.DependencyNotInstalled) else f"{fix}."
            raise DataError(f"cannot start {self.name}: {cause}", advice) from error
        if not isinstance(environment, gymnasium.Env):
            raise DataError(f"{self.name} returns {type(environment).__name__}.", "Return one gymnasium.Env from it.")
        if fault := _fault(environment):
            environment.close()
            raise DataError(f"{self.name} {fault[0]}", fault[1])
        return environment


def _fault(environment: Any) -> tuple[str, str] | None:
    shape: Any = environment.observation_space.shape or ()
    if not isinstance(environment.action_space, require("gymnasium", "play").spaces.Discrete):
        return "has actions that are not discrete.", "Wrap it so that they are."
    if len(shape) < 2:
        return "does not show pictures.", "Make it with render_mode='rgb_array', and wrap it in AddRenderObservation."
    if len(shape) > 2 and not (len(shape) == 3 and {shape[0], shape[2]} & {1, 3}):
        return f"shows {shape}, not one grey or RGB frame.", "Leave out any stacking of frames."
    return None


class Running:
    """One game being played. `frame` is what the encoder would be given: uint8, (3, size, size)."""

    def __init__(self, game: Game, size: int, seed: int) -> None:
        self.environment, self._size = game.make(), size
        space = self.environment.action_space
        self.actions = range(int(space.start), int(space.start) + int(space.n))
        self.restart(seed)

    def restart(self, seed: int | None = None) -> None:
        self.score, self.steps, self.terminated, self.over = 0.0, 0, False, False
        self._see(*self.environment.reset(seed=seed))

    def step(self, action: int) -> tuple[float, bool]:
        """The reward, and whether the game or a life ended. A time limit is no such end, though play is `over`."""
        lives = self._lives
        observation, reward, terminated, truncated, info = self.environment.step(action)
        self.score, self.steps = self.score + float(reward), self.steps + 1
        self.terminated, self.over = bool(terminated), bool(terminated or truncated)
        self._see(observation, info)
        return float(reward), self.terminated or self._lives < lives

    def _see(self, observation: Any, info: dict[str, Any]) -> None:
        self.observation, self._lives = observation, int(info.get("lives", 0))
        self.frame = as_tensor(load_picture(observation, self._size))


@contextmanager
def started(game: Game, size: int, seeds: Iterable[int]) -> Iterator[list[Running]]:
    """One for each seed. An environment may hold a process or a window, so all are closed, whatever happens."""
    with ExitStack() as stack:
        games = list[Running]()
        for seed in seeds:
            games.append(new := Running(game, size, seed % 2**32))  # NumPy's old generator takes no more.
            stack.callback(new.environment.close)
            if any(one.environment.unwrapped is new.environment.unwrapped for one in games[:-1]):
                cause = f"{game.name} gives one environment every time, and several run."
                raise DataError(cause, "Make a new one in it.")
        yield games

"""Gymnasium environments as streams of frames. Gymnasium itself is imported only when a game starts."""

from expertgate.games.environment import Game, Running, started
from expertgate.games.replay import HISTORY, Replay

__all__ = ["HISTORY", "Game", "Replay", "Running", "started"]

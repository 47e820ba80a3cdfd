"""An action for each frame of a Gymnasium game. Gymnasium itself is imported only when a game starts."""

import math
from collections.abc import Sequence

from torch import Tensor

from expertgate.experts import Encoded, Expert, Lesson, State
from expertgate.gates import Gate
from expertgate.gates.detector import DetectorGate
from expertgate.gates.threshold import with_margin
from expertgate.kinds import Display, Kind, Parts
from expertgate.kinds.play.environment import Game
from expertgate.kinds.play.episodes import play_episodes
from expertgate.kinds.play.frames import GAME_LATENT, Gameplay, GameReader, kamse_on
from expertgate.kinds.play.player import Player
from expertgate.kinds.protocol import Episodes, Streams
from expertgate.results.answers import Answer, Played
from expertgate.store.manifest import TaskRecord

# Validation frames share their episodes with the rest, so new episodes have larger errors than they suggest.
MARGIN = math.log(2)


class Play(Kind):
    name = "play"
    display = Display("Play games", None, "action", example="frame")
    presets = {None: Parts("light", "gaussian", "player"), "paper": Parts("light", "detector", "player", parents="all")}
    experts = {"player": Player}
    reader = GameReader()

    def answer(self, expert: Expert, task: TaskRecord, batch: Encoded, wholes: Sequence[Tensor]) -> list[Answer]:
        """One at a time, so that rounding cannot make an episode depend on those beside it."""
        return [Answer(task.name, action=int(expert.predict(one))) for one in batch.one_by_one(wholes)]

    def fit_gate(self, gate: type[Gate], lesson: Lesson[Gameplay | None], previous: State | None) -> State:
        if lesson.material is None:  # A folder of frames, as `related` takes.
            return gate.fit(lesson, previous)
        if issubclass(gate, DetectorGate):
            return with_margin(gate.fit(lesson, previous, GAME_LATENT, kamse_on(lesson.material.following)), MARGIN)
        return with_margin(gate.fit(lesson, previous), MARGIN)

    def play(self, streams: Streams, size: int, game: object, episodes: Episodes) -> Played:
        return play_episodes(streams, size, Game.of(game), episodes)


KIND = Play()

"""A game as a lesson: its frames are the examples, and a detector weighs what moves in them."""

import os
from copy import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from expertgate.gates.detector import Loss, scaled
from expertgate.inputs import Examples, read_examples
from expertgate.inputs.labels import Labels
from expertgate.inputs.splits import Split
from expertgate.inputs.walking import as_path
from expertgate.kinds import Reader
from expertgate.kinds.play.environment import Game
from expertgate.kinds.play.replay import Replay
from expertgate.training.encoding import Encoding
from expertgate.training.lesson import Context, Lesson

STEPS_A_FRAME = 8
RANDOM_FRAMES = 200
RUN = 6


class Gameplay(NamedTuple):
    game: Game
    following: Tensor
    """The next frame for each of the lesson's."""


class GameReader(Reader):
    def read(self, data: Any, labels: Labels, split: Split) -> Any:
        """A game is learned by playing it, and evaluated on a folder of its frames."""
        return Game.of(data) if split == "train" else super().read(data, labels, split)

    def read_loosely(self, data: Any, labels: Labels) -> Any:
        is_game = callable(data) or (isinstance(data, str) and not os.path.lexists(as_path(data)))
        return Game.of(data) if is_game else super().read_loosely(data, labels)

    def encode(self, data: Game | Examples, context: Context) -> Lesson:
        return encode_game(data, context) if isinstance(data, Game) else super().encode(data, context)


def encode_game(game: Game, context: Context, frames: int = RANDOM_FRAMES) -> Lesson[Gameplay]:
    """From random play, which is enough to tell which tasks are related."""
    random = torch.Generator().manual_seed(0)
    with Replay.of(game, context.encoder.spec.size, STEPS_A_FRAME * frames, seed=0) as replay:
        # An episode's first frame can be unlike all the others, as Pong's is.
        firsts = replay.latest()[:, :6]
        replay.play_at_random(STEPS_A_FRAME * frames, random)
    return _encode(torch.cat([firsts, replay.sample(frames, random)]), game, context)


def with_frames(lesson: Lesson[Gameplay], frames: Tensor) -> Lesson[Gameplay]:
    """A trained agent reaches screens that random play never does, so the gate learns again from both."""
    earlier = torch.cat([lesson.pixels[:], lesson.material.following], dim=1)
    return _encode(torch.cat([earlier, frames]), lesson.material.game, lesson.context)


def _encode(pairs: Tensor, game: Game, context: Context) -> Lesson[Gameplay]:
    encoding = Encoding(replace(context, needs=context.needs | {"pixels"}), game.name)
    for batch in encoding.batches(read_examples(pairs[:, :3], labelled=False, split="train")):
        encoding.add(batch.pixels)
    # A game's screens do come again, so like ones are not grouped. Only neighbours in time are.
    return encoding.lesson(Gameplay(game, pairs[:, 3:]), torch.arange(len(pairs)) // RUN)


GAME_LATENT = 128
KAPPA = 10


def kamse(frames: Tensor, reconstructed: Tensor, following: Tensor, kappa: float) -> Tensor:
    """Kinetically adjusted: MSE(y, y') + kappa * MSE(M y, M y'), where M marks what the next frame changes."""
    return ((1 + kappa * (frames != following)) * (frames - reconstructed).square()).mean()


def kamse_on(following: Tensor, kappa: float = KAPPA) -> Loss:
    """`following` has the next frame for each row of a lesson."""
    return lambda frames, rebuilt, rows: kamse(frames, rebuilt, scaled(following[rows]).to(frames.device), kappa)

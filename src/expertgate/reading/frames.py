"""A game as a lesson: its frames are the examples."""

import hashlib
import math
from copy import replace
from pathlib import Path

import torch
from torch import Tensor

from expertgate.encoders import Encoder
from expertgate.games import Game, Replay
from expertgate.games.checkpoint import Checkpoint
from expertgate.inputs import read_examples
from expertgate.lesson import Lesson
from expertgate.progress import Progress
from expertgate.reading.pictures import read_lesson
from expertgate.store import TaskRecord

STEPS_A_FRAME = 8
RANDOM_FRAMES = 200
# Held-back frames share their episodes with the rest, so new episodes have larger errors than they suggest.
SLACK = math.log(2)


def read_game(game: Game, encoder: Encoder, progress: Progress, frames: int = RANDOM_FRAMES) -> Lesson:
    """From random play, which is enough to tell which tasks are related."""
    random = torch.Generator().manual_seed(0)
    with Replay.of(game, encoder.spec.size, STEPS_A_FRAME * frames, seed=0) as replay:
        # An episode's first frame can be unlike all the others, as Pong's is.
        firsts = replay.latest()[:, :6]
        replay.play_at_random(STEPS_A_FRAME * frames, random)
    return _read(torch.cat([firsts, replay.sample(frames, random)]), game, encoder, progress)


def with_frames(lesson: Lesson, frames: Tensor) -> Lesson:
    assert lesson.game and lesson.following is not None
    earlier = torch.cat([lesson.pixels[:], lesson.following], dim=1)
    more = _read(torch.cat([earlier, frames]), lesson.game, lesson.encoder, lesson.progress)
    return replace(more, reference=lesson.reference, seed=lesson.seed, checkpoint=lesson.checkpoint)


def game_checkpoint(lesson: Lesson, bank: Path, task: str, columns: list[TaskRecord]) -> Checkpoint | None:
    """Where a game's unfinished training waits. `columns` are those that it reads from."""
    if lesson.game is None:
        return None
    if not isinstance(game := lesson.game.source, str):
        # A function's name does not say which game it makes, but the frames of seeded random play do.
        game = hashlib.sha256(lesson.pixels[:].numpy().tobytes()).hexdigest()
    return Checkpoint(bank, task, game, lesson.steps, lesson.seed, columns)


def _read(pairs: Tensor, game: Game, encoder: Encoder, progress: Progress) -> Lesson:
    examples = read_examples(pairs[:, :3], labelled=False, split="train")
    lesson = read_lesson(examples, encoder, progress, keep=["pixels"])
    return replace(lesson, origin=game.name, game=game, following=pairs[:, 3:], slack=SLACK)

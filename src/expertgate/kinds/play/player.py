"""The `play` expert: a column that learns action values by deep Q-learning (Mnih and others, 2015)."""

import hashlib
from copy import deepcopy, replace
from statistics import fmean
from time import monotonic

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad, smooth_l1_loss

from expertgate.experts import Encoded, Encoder, Expert, Fit, Lesson, State, Statistics
from expertgate.experts.columns import OWN, grow, load, own_state
from expertgate.kinds.play.frames import Gameplay, with_frames
from expertgate.kinds.play.replay import GAMES, HISTORY, Replay
from expertgate.progressive import Lateral, ProgressiveNet
from expertgate.runtime.devices import training_precision
from expertgate.runtime.state import pack, section
from expertgate.runtime.threads import seeded
from expertgate.training.checkpoint import Checkpoint
from expertgate.training.loop import train

SIZE = 64
STEPS = 160_000
BATCH = 48
RATE = 5e-4
DISCOUNT = 0.99
AHEAD = 5
LEAST_EXPLORATION = 0.02
STILL = 0.1  # The share of samples that are shown with no past, as `predict` shows a frame.
GATE_FRAMES = 2000
SAVE_EVERY = 30  # Seconds.


def make_column(outputs: int) -> nn.Module:
    """The last layer gives the value of the state, and then the advantage of each action."""
    layers = [
        *(nn.Conv2d(2 + HISTORY, 32, 8, 4, 2), nn.GroupNorm(1, 32), nn.ReLU()),
        *(nn.Conv2d(32, 48, 4, 2, 1), nn.GroupNorm(1, 48), nn.ReLU()),
        *(Lateral(nn.Conv2d(48, 48, 3)), nn.GroupNorm(1, 48), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(48 * 6 * 6, 256), nn.LayerNorm(256), nn.ReLU()),
        head := nn.Linear(256, 1 + outputs),
    ]
    for weight in head.parameters():
        nn.init.zeros_(weight)
    return nn.Sequential(*layers)


def values(net: ProgressiveNet, stacks: Tensor, still: int = 0) -> Tensor:
    """Q(s, a), (samples, actions). The network sees the newest frame, and how its brightness changed at each step."""
    frames = stacks.unflatten(1, (-1, 3))
    light = frames[:, :, 0].short() + frames[:, :, 1] + frames[:, :, 2]
    x = torch.zeros(len(stacks), 2 + HISTORY, *stacks.shape[2:], device=stacks.device)
    x[:, :3] = frames[:, 0] / 255
    x[still:, 3 : 2 + light.shape[1]] = light[still:].diff(dim=1) / 128
    output: Tensor = net(x if x.shape[2] == SIZE else interpolate(x, SIZE, mode="area"), OWN).float()
    return output[:, :1] + output[:, 1:] - output[:, 1:].mean(dim=1, keepdim=True)


class Player(Expert):
    explores = True
    lateral = True

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._net, self._device = load(make_column, state, encoder.device), encoder.device
        self._first = int(state["first_action"])

    @classmethod
    def fit(cls, lesson: Lesson[Gameplay], previous: State | None) -> Fit:
        steps = max(lesson.context.steps or STEPS, GAMES)
        warm_up = min(2000, max(steps // 10, 4 * GAMES * AHEAD))
        with Replay.of(lesson.material.game, lesson.encoder.spec.size, warm_up + steps, lesson.context.seed) as replay:
            with seeded(lesson.context.seed) as random:
                net = grow(make_column, lesson.reads, len(replay.actions), lesson.encoder.device)
            replay.play_at_random(warm_up, random)
            _learn_values(net, replay, lesson, steps // GAMES, random)
        state = own_state(net, len(replay.actions)) | {"first_action": torch.tensor(replay.actions[0])}
        score = fmean(replay.scores[-20:]) if replay.scores else None
        reached = replay.sample(min(GATE_FRAMES, 1 + steps // 16), random)
        return Fit(state, score=score, lesson=with_frames(lesson, reached))

    def predict(self, batch: Encoded) -> Tensor:
        """Actions, (pictures,). Earlier frames, newest first, may follow the first three channels."""
        return self._first + values(self._net, batch.pixels.to(self._device)).argmax(dim=1).cpu()


def _checkpoint(lesson: Lesson[Gameplay]) -> Checkpoint:
    """A function's name does not say which game it makes, but the frames of seeded random play do."""
    assert lesson.context.checkpoint
    given = hashlib.sha256(pack({**lesson.reads, "frames": lesson.pixels[:]})).hexdigest()
    settings = lesson.material.game.name, given, lesson.context.steps, lesson.context.seed
    return replace(lesson.context.checkpoint, settings=settings)


def _learn_values(
    net: ProgressiveNet, replay: Replay, lesson: Lesson[Gameplay], updates: int, random: torch.Generator
) -> None:
    """Q(s, a) <- r_1 + g r_2 + ... + g^n max Q'(s_n, .), where Q' is a copy of Q that lags behind.

    A time limit is no part of the game, so it only makes n smaller. The frame at the limit, with n = 0, is left out.
    """
    checkpoint, device, column = _checkpoint(lesson), lesson.encoder.device, net[OWN].network
    if (saved := checkpoint.load()) and saved["outputs"] == len(replay.actions):
        column.load_state_dict(section(saved, "column"))
    else:
        saved = {}
    lagging, saved_at = deepcopy(net).requires_grad_(False), monotonic()
    fast = training_precision(device)
    powers = torch.arange(AHEAD + 1)

    def loss(_: Tensor) -> Tensor:
        moments, games = replay.draw(BATCH, AHEAD, random)
        choices, rewards, ends, n = replay.outcomes(moments, games, AHEAD)
        alive = torch.cat([torch.ones(BATCH, 1), (1 - ends).cumprod(dim=1)], dim=1)
        with fast:
            later = values(lagging, replay.stacks(moments + n, games).to(device)).amax(dim=1, keepdim=True).cpu()
            found = values(net, replay.stacks(moments, games).to(device), int(STILL * BATCH)).cpu()
        terms = pad(rewards.clamp(-1, 1), (0, 1)).scatter(1, n[:, None], later) * (powers <= n[:, None])
        taken = found[torch.arange(BATCH), choices]
        return smooth_l1_loss(taken, torch.where(n > 0, (alive * terms) @ DISCOUNT**powers, taken.detach()))

    @torch.no_grad()
    def act(update: int) -> None:
        nonlocal saved_at
        explores = torch.rand(GAMES, generator=random) < max(LEAST_EXPLORATION, 1 - 6 * update / updates)
        best = values(net, replay.latest().to(device)).argmax(dim=1).cpu()
        any_action = torch.randint(len(replay.actions), (GAMES,), generator=random)
        replay.step(torch.where(explores, any_action, best).tolist())
        if update % min(250, 1 + updates // 40) == 0:
            lagging[OWN].network.load_state_dict(column.state_dict())
        if monotonic() > saved_at + SAVE_EVERY:
            checkpoint.save(own_state(net, len(replay.actions)) | {"updates": torch.tensor(update)})
            saved_at = monotonic()
        lesson.context.progress("playing", update * GAMES, updates * GAMES)

    optimiser = torch.optim.Adam(column.parameters(), lr=RATE, eps=1e-5, fused=True)
    first = int(saved.get("updates", 0))
    train(optimiser, loss, torch.arange(1), steps=updates, batch=1, random=random, done=act, first=first)

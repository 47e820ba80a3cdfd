"""The nine games of Task Detectors for Progressive Systems, and frames of them that no training has seen."""

from random import Random

from expertgate.inputs import load_picture
from expertgate.kinds.play.environment import Game, Running

NINE = ("Breakout", "Pong", "SpaceInvaders", "MsPacman", "Assault", "Asteroids", "Boxing", "Phoenix", "Alien")
TEST_FRAMES = 501
UNSEEN = 10**9  # A seed.


def game_id(name):
    return f"ALE/{name}-v5"


def random_frames(game, count=TEST_FRAMES, every=4):
    """From random play, starting with an episode's first frame."""
    running, random, frames = Running(Game(game), 32, UNSEEN), Random(0), []
    while len(frames) < count:
        if running.steps % every == 0:
            frames.append(load_picture(running.observation))
        running.step(random.choice(running.actions))
        if running.over:
            running.restart()
    return frames

"""The command that plays a game."""

from contextlib import nullcontext
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Device, Json, open_bank
from expertgate.cli.terminal import count, show, show_json
from expertgate.store import Store


def play(
    bank: BankPath,
    game: Annotated[str, typer.Argument(metavar="GAME", help="A Gymnasium id, such as ALE/Pong-v5.")],
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Save the first episode as a video.")] = None,
    episodes: Annotated[int, typer.Option(help="How many episodes to play.")] = 1,
    steps: Annotated[int | None, typer.Option(help="End an episode after this many steps.")] = None,
    seed: Annotated[int, typer.Option(help="The first episode's seed.")] = 0,
    as_json: Json = False,
    device: Device = None,
) -> None:
    """Play a game. The gates choose the expert from its frames."""
    Store(bank).read_existing()
    from expertgate.games.recording import recording

    with open_bank(bank, device) as opened, recording(record) if record else nullcontext() as write:
        watch = (lambda episode, frame: None if episode else write(frame)) if write else None
        played = opened.play(game, episodes=episodes, steps=steps, seed=seed, watch=watch)
    if as_json:
        show_json(played)
        return
    frames = sum(played.tasks.values())
    show(f"Scored {fmean(played.scores):g}, on average over {count(episodes, 'episode')}.")
    for task, chosen in played.tasks.items():
        show(f"The gates chose '{task}' for {chosen / frames:.1%} of the frames.")
    if played.unknown > frames / 2:
        show(f"{played.unknown / frames:.0%} of the frames fit no task: the bank has not learned this game.")

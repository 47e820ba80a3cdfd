"""The command that plays a game, and records it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer

from expertgate.cli.options import BankPath, Device, Json, open_bank
from expertgate.cli.terminal import count, show, show_json
from expertgate.errors import DataError
from expertgate.runtime.importing import require
from expertgate.store.folder import Store
from expertgate.store.whole import new_file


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


RATE = 15  # An Atari game's own pace, at four frames a step.
LEAST_SIDE = 320
_CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".webm": "libvpx-vp9"}


@contextmanager
def recording(file: Path) -> Iterator[Callable[[Any], None]]:
    av = require("av", "play")
    if file.suffix.lower() not in _CODECS:
        raise DataError(f"cannot record to {file}.", f"End its name with one of: {', '.join(_CODECS)}.")
    try:
        with new_file(file) as opened, av.open(opened, "w") as video:
            stream = video.add_stream(_CODECS[file.suffix.lower()], RATE)

            def write(frame: Any) -> None:
                scale = 2 * -(-LEAST_SIDE // (2 * min(frame.size)))  # Even, as the codecs need.
                frame = frame.resize((scale * frame.width, scale * frame.height), resample=0)  # Nearest.
                if not stream.codec_context.is_open:
                    stream.codec_context.width, stream.codec_context.height = frame.size
                video.mux(stream.encode(av.VideoFrame.from_image(frame)))

            yield write
            video.mux(stream.encode())
    except (OSError, av.FFmpegError) as error:
        cause = "it exists already" if isinstance(error, FileExistsError) else error.strerror
        raise DataError(f"cannot record to {file}: {cause}.", "Choose another name or folder.") from error

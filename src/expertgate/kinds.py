"""What differs between the kinds of bank."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from expertgate.encoders import DEFAULT, RESNET
from expertgate.games import Game
from expertgate.inputs import (
    Clips,
    Examples,
    Frames,
    Item,
    count_inputs,
    find_clips,
    find_inputs,
    has_labels,
    has_pairs,
    is_one_clip,
    is_single,
    live_windows,
    read_clips,
    read_examples,
    read_pairs,
)
from expertgate.inputs.folders import Split


class Parts(NamedTuple):
    """What a bank is given unless other parts are asked for."""

    encoder: str
    gate: str
    expert: str | None


PARTS = {
    ("classify", None): Parts(DEFAULT, "gaussian", "linear"),
    ("classify", "paper"): Parts(RESNET, "autoencoder", "network"),
    ("route", None): Parts(DEFAULT, "gaussian", None),
    ("route", "paper"): Parts(RESNET, "autoencoder", None),
    ("restore", None): Parts("light", "gaussian", "restorer"),
    ("restore", "paper"): Parts("light", "detector", "restorer"),
    ("forecast", None): Parts("light", "gaussian", "forecaster"),
    ("forecast", "paper"): Parts(RESNET, "autoencoder", "dfn"),
    ("play", None): Parts("light", "gaussian", "player"),
    ("play", "paper"): Parts("light", "detector", "player"),
}


def read_data(kind: str, data: object, labels: Iterable[object] | None, split: Split) -> Examples | Clips:
    if kind == "forecast":
        return read_clips(data, labels, split=split)
    if kind == "restore":
        return read_pairs(data, labels, split=split)
    return read_examples(data, labels, labelled=kind == "classify", split=split)


def read_inputs(kind: str, data: object, labels: Iterable[object] | None) -> Examples | Clips | Game:
    """Data as `learn` takes it, or a plain folder of pictures."""
    if kind == "forecast":
        return read_data(kind, data, labels, "train")
    if kind == "play" and (callable(data) or (isinstance(data, str) and not Path(data).exists())):
        return Game.of(data)
    answered = labels is not None or (has_pairs(data, "train") if kind == "restore" else has_labels(data))
    return read_data(kind if answered else "route", data, labels, "train")


def find_questions(kind: str, inputs: object, *, live: bool = False) -> Iterator[Item | Frames]:
    """What `predict` answers, one for each picture or clip. A `live` clip is answered again at every frame."""
    if kind != "forecast":
        return find_inputs(inputs)
    return live_windows(inputs) if live else (Frames(clip.name, clip.last) for clip in find_clips(inputs))


def count_questions(kind: str, inputs: object) -> int | None:
    return None if kind == "forecast" else count_inputs(inputs)


def is_one_question(kind: str, inputs: object, found: list[str]) -> bool:
    return is_one_clip(inputs, found) if kind == "forecast" else is_single(inputs)

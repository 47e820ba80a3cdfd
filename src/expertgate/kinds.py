"""What differs between the kinds of bank."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from expertgate.encoders import DEFAULT, RESNET
from expertgate.games import Game
from expertgate.inputs import Examples, has_labels, has_pairs, read_examples, read_pairs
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
    ("play", None): Parts("light", "gaussian", "player"),
    ("play", "paper"): Parts("light", "detector", "player"),
}


def read_data(kind: str, data: object, labels: Iterable[object] | None, split: Split) -> Examples:
    if kind == "restore":
        return read_pairs(data, labels, split=split)
    return read_examples(data, labels, labelled=kind == "classify", split=split)


def read_inputs(kind: str, data: object, labels: Iterable[object] | None) -> Examples | Game:
    """Data as `learn` takes it, or a plain folder of pictures."""
    if kind == "play" and (callable(data) or (isinstance(data, str) and not Path(data).exists())):
        return Game.of(data)
    answered = labels is not None or (has_pairs(data, "train") if kind == "restore" else has_labels(data))
    return read_data(kind if answered else "route", data, labels, "train")

"""The pretrained network with its own ImageNet head, as a task of the bank."""

from typing import ClassVar

import torch
from torch import Tensor

from expertgate.devices import map_pieces
from expertgate.encoders import Encoded, Encoder
from expertgate.errors import BankError
from expertgate.experts.protocol import Expert, Fit
from expertgate.gaussians import Statistics
from expertgate.lesson import Lesson
from expertgate.state import State


class ImageNetExpert(Expert):
    needs: ClassVar[tuple[str, ...]] = ("pixels",)

    def __init__(self, state: State, statistics: Statistics, encoder: Encoder) -> None:
        self._network = encoder.network()
        self._encoder = encoder

    @classmethod
    def fit(cls, lesson: Lesson, previous: State | None) -> Fit:
        raise BankError("the imagenet expert is pretrained, and learns nothing. Use --generalist to add it as a task.")

    def predict(self, batch: Encoded) -> Tensor:
        encoder = self._encoder
        (logits,) = map_pieces(
            lambda some: [self._network(encoder.normalise(some))], batch.pixels, encoder.device, torch.float32
        )
        return logits.softmax(dim=1)


def imagenet_classes() -> tuple[str, ...]:
    """A name for each output. Where two share one (a crane is a bird and a machine), WordNet's id tells them apart."""
    from timm.data.imagenet_info import ImageNetInfo

    info = ImageNetInfo("imagenet-1k")
    names = {label: info.label_name_to_description(label).partition(",")[0] for label in info.label_names()}
    return tuple(f"{name} ({label})" if [*names.values()].count(name) > 1 else name for label, name in names.items())

"""An encoder's stages: a cheap first look, and larger networks for the pictures that stay in doubt."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from expertgate.encoders import weights
from expertgate.errors import EncoderError
from expertgate.store.manifest import MAX_STAGES, EncoderSpec

DEFAULT = "default"
PRICE = 0.04
_NAMED = {  # The stages, their price, and the network that stands for them where there can be only one.
    DEFAULT: ("small@126+base@224", PRICE, "small"),
    "fast": ("small@126+base@126", 0.06, "small@126"),
    "best": ("base@126+large@224", 0.01, "large"),
}
_FILE = re.compile(r"=|\.safetensors")


class Stage(NamedTuple):
    spec: EncoderSpec
    weights: bytes
    price: float | None
    """As in `Setup`."""


def resolve_stages(choice: str, staged: bool = True) -> list[Stage]:
    """For a named set of stages, or for encoders joined by "+", of which each but the last ends in its @SIZE.

    A named set is one network if it is given a size, or is not to be `staged`.
    """
    name, sized, size = choice.partition("@")
    choice, price, alone = _NAMED.get(name, (choice, PRICE, None))
    if alone and (sized or not staged):
        choice = f"{alone.partition('@')[0]}@{size}" if sized else alone
    choices = [choice] if Path(choice).is_file() else re.findall(r".*?@\d+(?=\+.)|.+", choice, re.DOTALL) or [choice]
    if len(choices) > MAX_STAGES:
        raise EncoderError(f"an encoder has at most {MAX_STAGES} stages, not {len(choices)}.", "Leave some out.")
    choices = [one[bool(at) :] for at, one in enumerate(choices)]
    if any(one.partition("@")[0] in _NAMED or ("+" in one and not _FILE.search(one)) for one in choices):
        remedy = "Join single networks with +, and give each but the last its size: small@126+base@224."
        raise EncoderError(f"{choice!r} does not name an encoder's stages.", remedy)
    *earlier, last = map(weights.resolve, choices)
    stages = [*(Stage(*one, price) for one in earlier), Stage(*last, None)]
    if any(first.spec.size > second.spec.size for first, second in pairwise(stages)):
        raise EncoderError("a stage cannot be larger in pixels than the next.", "Put the cheapest first.")
    return stages

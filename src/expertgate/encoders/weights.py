"""From what the user calls an encoder to its weights, and to the record that lets a bank find them again."""

import re
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError

from expertgate.encoders import hub
from expertgate.errors import EncoderError, Option
from expertgate.runtime.state import State, unpack
from expertgate.store.manifest import MAX_SIZE, EncoderSpec, Part

SMALL, BASE, LARGE = (f"vit_{size}_patch14_reg4_dinov2.lvd142m" for size in ("small", "base", "large"))
RESNET = "resnet18.a1_in1k"
MIN_SIZE = 32
_SHORT = {"light": RESNET, "small": SMALL, "base": BASE, "large": LARGE}
NAME_IT = t"For a local file, name its timm architecture: {Option('encoder', 'NAME=FILE.safetensors')}."


class _HubConfig(msgspec.Struct):
    architecture: str


def resolve(choice: str) -> tuple[EncoderSpec, bytes]:
    """The record and weights of one stage: NAME (short, or timm's), FILE or NAME=FILE. @SIZE may follow."""
    size = None
    if sized := re.fullmatch(r"(.+)@(\d{1,9})", choice):
        choice, size = sized[1], int(sized[2])
        if not MIN_SIZE <= size <= MAX_SIZE:
            raise EncoderError(f"an encoder's size runs from {MIN_SIZE} to {MAX_SIZE} px, not {size}.", "Try @224.")
    name, file = _name_and_file(choice)
    light = name == "light"
    config = timm_config(_SHORT.get(name) or name.removeprefix("hf-hub:").removeprefix("timm/"))
    model = config.architecture + (f".{config.tag}" if config.tag else "")
    revision = None
    if file is None:
        file = _fetch(model, None)
        revision = file.parent.name
    weights = _read(file)
    # DINOv2's own 518 px costs 7 times as much as 224, which it also handles well.
    size = size or (64 if light else 224 if "dinov2" in model else config.input_size[-1])
    pooling: Any = "light" if light else "layered"
    return EncoderSpec(model, Part.of(weights), revision, pooling, size, config.mean, config.std), weights


def download(spec: EncoderSpec) -> bytes:
    """The very weights that a bank was learned with, from the hub's cache or else from the hub."""
    file = _fetch(spec.model, spec.revision)
    weights = _read(file)
    if Part.of(weights) != spec.weights:
        cause = f"{file} does not hold the weights that this bank was learned with (SHA-256 {spec.weights.sha256})."
        raise EncoderError(cause, "Delete that file and the one it links to, so that it is downloaded again.")
    return weights


def read_weights(weights: bytes) -> State:
    try:
        return unpack(weights)
    except SafetensorError as error:
        raise EncoderError(f"the encoder's weights are not a safetensors file ({error}).", NAME_IT) from error


def _name_and_file(choice: str) -> tuple[str, Path | None]:
    if (named := re.fullmatch(r"([\w./-]+)=(.+)", choice)) and not Path(choice).exists():
        return named[1], Path(named[2]).expanduser()
    file = Path(choice).expanduser()
    if file.suffix in (".pt", ".pth", ".bin", ".ckpt"):
        raise EncoderError(f"{file} is a pickle, which can run code.", "Save the weights as .safetensors instead.")
    if file.suffix != ".safetensors":
        return choice, None
    import timm

    if timm.is_model(file.stem):
        return file.stem, file
    if (config := file.with_name("config.json")).is_file():
        try:
            return msgspec.json.decode(_read(config), type=_HubConfig).architecture, file
        except msgspec.DecodeError as error:
            cause = f"{config} does not name a timm architecture."
            raise EncoderError(cause, t"Use {Option('encoder', f'NAME={file}')}.") from error
    return SMALL, file


def timm_config(model: str) -> Any:
    import timm

    try:
        return timm.models.get_pretrained_cfg(model, allow_unregistered=False)
    except RuntimeError as error:
        remedy = "Use fast, best, light, small, base, large, a name from timm.list_pretrained() or a .safetensors file."
        raise EncoderError(f"timm has no model {model!r}.", remedy) from error


def _fetch(model: str, revision: str | None) -> Path:
    # Looking where timm keeps nearly all of its models spares an answer the import of timm.
    if cached := hub.cached(f"timm/{model}", revision):
        return cached
    config = timm_config(model)
    if not config.hf_hub_id:
        raise EncoderError(f"{model} has no weights on the model hub.", NAME_IT)
    return hub.fetch(config.hf_hub_id, revision)


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise EncoderError(f"cannot read the encoder's file {file}: {error.strerror}.", "Check the path.") from error

"""The generalist: a task of general photos, whose statistics standardise autoencoder gates.

Those of ImageNet ship here for two encoders; scripts/make_generalists.py makes them.
"""

import logging
from importlib.resources import files

from expertgate.encoders import Encoder
from expertgate.gates import gate_type
from expertgate.inputs import Examples, read_examples
from expertgate.progress import Progress, silent
from expertgate.reading import read_lesson
from expertgate.state import pack
from expertgate.store import EncoderSpec


def file_name(spec: EncoderSpec, part: str) -> str:
    return f"{spec.model}-{spec.weights.sha256[:8]}-{spec.pooling}-{spec.size}.{part}.safetensors"


def shipped(spec: EncoderSpec, gate: str) -> tuple[bytes, bytes] | None:
    """ImageNet's statistics and gate for this encoder, if they ship with the package."""
    statistics, state = (files(__name__) / file_name(spec, part) for part in ("statistics", gate))
    return (statistics.read_bytes(), state.read_bytes()) if state.is_file() and not spec.close_up else None


def read_reference(photos: object) -> Examples:
    return read_examples(photos, labelled=False, split="train")


def fit_generalist(photos: Examples, encoder: Encoder, gate: str, progress: Progress = silent) -> tuple[bytes, bytes]:
    """The statistics and gate of some general photos."""
    lesson = read_lesson(photos, encoder, progress, keep=[gate_type(gate).reads])
    for skipped in lesson.skipped:
        logging.getLogger(__name__).warning("skipped %r: %s", skipped.input, skipped.reason)
    lesson.reference = lesson.statistics
    return pack(lesson.statistics.state()), pack(gate_type(gate).fit(lesson, None))

"""The generalist: a task of general photos, whose statistics standardise autoencoder gates.

Those of ImageNet ship here for the usual encoders; scripts/make_generalists.py makes them.
"""

import logging
from copy import replace
from importlib.resources import files

from expertgate.errors import BankError, Option
from expertgate.gates import gate_type
from expertgate.inputs import Examples, read_examples
from expertgate.runtime.state import pack
from expertgate.store.manifest import EncoderSpec, Setup, TaskRecord
from expertgate.training.lesson import Lesson


def file_name(spec: EncoderSpec, part: str) -> str:
    return f"{spec.model}-{spec.weights.sha256[:8]}-{spec.pooling}-{spec.size}.{part}.safetensors"


def shipped(spec: EncoderSpec, gate: str) -> tuple[bytes, bytes] | None:
    """ImageNet's statistics and gate for this encoder, if they ship with the package."""
    statistics, state = (files(__name__) / file_name(spec, part) for part in ("statistics", gate))
    return (statistics.read_bytes(), state.read_bytes()) if state.is_file() and not spec.close_up else None


def read_reference(photos: object) -> Examples:
    return read_examples(photos, labelled=False, split="train")


def fit_generalist(lesson: Lesson, gate: str) -> tuple[bytes, bytes]:
    """The statistics and gate of a lesson of general photos, which are their own reference."""
    for skipped in lesson.skipped:
        logging.getLogger(__name__).warning("skipped %r: %s", skipped.input, skipped.reason)
    lesson = replace(lesson, context=replace(lesson.context, reference=lesson.statistics))
    return pack(lesson.statistics.state()), pack(gate_type(gate).fit(lesson, None))


def required_generalist(setup: Setup) -> TaskRecord:
    if setup.generalist is None:
        cause = f"this bank has no generalist: none ships for {setup.encoder.describe()}."
        raise BankError(cause, t"Start a bank with {Option('reference')} and a folder of general photos.")
    return setup.generalist

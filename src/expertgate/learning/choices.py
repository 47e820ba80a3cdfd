"""A bank's kind, gate, encoder and generalist: chosen by its first task, and held to afterwards."""

import os
import re
from copy import replace
from typing import cast, get_args

from expertgate import encoders, generalists
from expertgate.errors import BankError
from expertgate.gates import gate_type
from expertgate.gaussians import Statistics
from expertgate.inputs import has_pairs
from expertgate.inputs.walking import as_folder
from expertgate.kinds import PARTS
from expertgate.loaded import Loader
from expertgate.progress import Progress
from expertgate.request import Request
from expertgate.state import unpack
from expertgate.store import EncoderSpec, Setup, TaskRecord
from expertgate.store.manifest import GENERALIST, Kind


def choose_kind(current: Setup | None, kind: str | None, data: object) -> Kind:
    if not (kind or current) and isinstance(data, str | os.PathLike):
        if as_folder(data) and has_pairs(data, "train"):
            raise BankError(f"{data} holds input/ and target/. Add --kind restore, or --kind classify for two classes.")
        if not os.path.exists(data) and re.search(r"-v\d+$", str(data)):  # noqa: PTH110
            raise BankError(f"there is no folder {data}. Check the path or, for a game, add --kind play.")
    if kind is not None and kind not in get_args(Kind):
        raise BankError(f"there is no kind {kind!r}. Choose from: {', '.join(get_args(Kind))}.")
    if current and kind not in (None, current.kind):
        raise _fixed("kind", current.kind)
    return current.kind if current else cast(Kind, kind or "classify")


def check_setup(setup: Setup, request: Request) -> Setup:
    """Refuse a request that differs from what the bank has."""
    if request.preset and not setup.preset:
        raise _fixed("preset", "the default one")
    if gate_type(request.gate or setup.gate) != gate_type(setup.gate):
        raise _fixed("gate", setup.gate)
    if request.encoder and not _resolve(request.encoder, setup.kind)[0].same_features(setup.encoder):
        raise _fixed("encoder", setup.encoder.describe())
    if request.reference is not None:
        count = setup.generalist.examples if setup.generalist else 0
        if len(generalists.read_reference(request.reference)) != count:
            raise _fixed("reference", f"another set of {count} photos" if count else "empty")
    return setup


def new_setup(loader: Loader, kind: Kind, request: Request, progress: Progress) -> Setup:
    """The setup for a bank's first task. Its files wait in the loader until they are stored with that task."""
    usual = PARTS[kind, request.preset]
    gate = request.gate or usual.gate
    needs_reference = gate_type(gate).needs_reference
    spec, weights = _resolve(request.encoder or usual.encoder, kind)
    if spec.revision is None:
        loader.stage([weights])
    setup = Setup(kind, gate, spec, "paper" if request.preset else None)
    if request.reference is not None:
        photos = generalists.read_reference(request.reference)
        files, examples = generalists.fit_generalist(photos, loader.encoder(setup), gate, progress), len(photos)
    elif shipped := generalists.shipped(spec, gate):
        files, examples = shipped, int(Statistics.from_state(unpack(shipped[0])).counts.sum())
    elif needs_reference:
        raise BankError(
            f"the {gate} gate needs statistics of general photos, and none ship for {spec.describe()}. "
            "Point --reference at a folder of a few hundred varied photos."
        )
    else:
        return setup
    loader.stage(files)
    return replace(setup, generalist=TaskRecord.of(GENERALIST, (), examples, files))


def _resolve(choice: str, kind: Kind) -> tuple[EncoderSpec, bytes]:
    spec, weights = encoders.resolve(choice)
    return replace(spec, close_up=kind == "restore"), weights


def _fixed(what: str, value: str) -> BankError:
    return BankError(f"this bank's {what} is {value}, fixed by its first task. Keep to that, or start a new bank.")

"""A bank's kind, gate, encoder and generalist: chosen by its first task, and held to afterwards."""

import os
from copy import replace

from expertgate import encoders
from expertgate.engine.generalists import fit_generalist, read_reference, shipped
from expertgate.engine.learning.reading import fixed
from expertgate.engine.learning.request import Choices
from expertgate.engine.loader import Loader
from expertgate.engine.vetting import check_kind
from expertgate.errors import BankError, Option, OptionError
from expertgate.gates import gate_type
from expertgate.gaussians.statistics import Statistics
from expertgate.kinds import Kind, load_kind
from expertgate.kinds.reader import DEFAULT_KIND, check_suits
from expertgate.runtime import Progress
from expertgate.runtime.state import unpack
from expertgate.store.manifest import GENERALIST, EncoderSpec, Manifest, Setup, TaskRecord
from expertgate.training.lesson import Context


def choose_kind(loader: Loader, bank: Manifest, asked: Choices, data: object) -> Kind:
    named = asked.kind or (bank.setup.kind if bank.setup else None)
    kind = load_kind(named or DEFAULT_KIND)
    if bank.setup and check_kind(bank, bank.setup, loader.store.name) is not kind:
        raise fixed("kind", bank.setup.kind)
    check_suits(data, named)
    return kind


def choose_setup(loader: Loader, setup: Setup | None, kind: Kind, asked: Choices, progress: Progress) -> Setup:
    """The bank's own, unless the choices differ from it, or else a new one."""
    if setup is None:
        return _new_setup(loader, kind, asked, progress)
    if asked.preset and not setup.preset:
        raise fixed("preset", "the default one")
    if gate_type(asked.gate or setup.gate) != gate_type(setup.gate):
        raise fixed("gate", setup.gate)
    if asked.encoder and not _resolve(asked.encoder, kind)[0].same_features(setup.encoder):
        raise fixed("encoder", setup.encoder.describe())
    count = setup.generalist.examples if setup.generalist else 0
    if asked.reference is not None and len(read_reference(asked.reference)) != count:
        raise fixed("reference", f"another set of {count} photos" if count else "empty")
    if setup.generalist:
        # It cannot be forgotten, so this is how a damaged one is mended: staged files are stored with the task.
        loader.stage(shipped(setup.encoder, setup.gate) or ())
    return setup


def bank_context(loader: Loader, setup: Setup, progress: Progress) -> Context:
    reference = loader.statistics(setup.generalist) if setup.generalist else None
    return Context(loader.encoder(setup), progress, frozenset([gate_type(setup.gate).reads]), reference=reference)


def _new_setup(loader: Loader, kind: Kind, asked: Choices, progress: Progress) -> Setup:
    """Its files wait in the loader until they are stored with the first task."""
    if (usual := kind.presets.get(asked.preset)) is None:
        raise OptionError(f"a {kind.name} bank has no published parts.", t"Leave out {Option('preset')}.")
    gate = asked.gate or usual.gate
    needs_reference = gate_type(gate).needs_reference
    spec, weights = _resolve(asked.encoder or usual.encoder, kind)
    if spec.revision is None:
        loader.stage([weights])
    setup = Setup(kind.name, gate, spec, "paper" if asked.preset else None)
    if asked.reference is not None:
        photos = read_reference(asked.reference)
        lesson = kind.reader.encode(photos, bank_context(loader, setup, progress))
        files, examples = fit_generalist(lesson, gate), len(photos)
    elif found := shipped(spec, gate):
        files, examples = found, int(Statistics.from_state(unpack(found[0])).counts.sum())
    elif needs_reference:
        cause = f"the {gate} gate needs statistics of general photos, and none ship for {spec.describe()}."
        raise BankError(cause, t"Point {Option('reference')} at a folder of a few hundred varied photos.")
    else:
        return setup
    loader.stage(files)
    return replace(setup, generalist=TaskRecord.of(GENERALIST, (), examples, files))


def _resolve(choice: str | os.PathLike[str], kind: Kind) -> tuple[EncoderSpec, bytes]:
    spec, weights = encoders.resolve(os.fspath(choice))
    return replace(spec, close_up=kind.reader.close_up), weights

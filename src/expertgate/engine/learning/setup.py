"""A bank's kind, gate, encoder and generalist: chosen by its first task, and held to afterwards."""

import os
from copy import replace

from expertgate.encoders.stages import Stage, resolve_stages
from expertgate.engine.generalists import fit_generalist, read_reference, shipped
from expertgate.engine.learning.reading import fixed
from expertgate.engine.learning.request import Choices
from expertgate.engine.loader import Loader
from expertgate.engine.vetting import check_kind
from expertgate.errors import BankError, Option, OptionError, a
from expertgate.gates import gate_type
from expertgate.gaussians.statistics import Statistics
from expertgate.inputs import Examples
from expertgate.kinds import Kind, load_kind
from expertgate.kinds.reader import DEFAULT_KIND, check_suits
from expertgate.runtime import Progress
from expertgate.runtime.state import unpack
from expertgate.store.manifest import GENERALIST, Manifest, Setup, TaskRecord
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
    if asked.encoder and not setup.encodes_as([one.spec for one in _resolve(asked.encoder, kind, bool(setup.glances))]):
        raise fixed("encoder", setup.describe_encoder())
    count = setup.generalist.examples if setup.generalist else 0
    if asked.reference is not None and len(read_reference(asked.reference)) != count:
        raise fixed("reference", f"another set of {count} photos" if count else "empty")
    # A generalist cannot be forgotten, so this is how a damaged one is mended: held files are stored with the task.
    for stage in setup.stages:
        loader.hold((stage.generalist and shipped(stage.encoder, setup.gate)) or ())
    return setup


def bank_context(loader: Loader, setup: Setup, progress: Progress) -> Context:
    reference = loader.statistics(setup.generalist) if setup.generalist else None
    return Context(loader.encoder(setup), progress, frozenset([gate_type(setup.gate).reads]), reference=reference)


def _new_setup(loader: Loader, kind: Kind, asked: Choices, progress: Progress) -> Setup:
    """Its files wait in the loader until they are stored with the first task."""
    if (usual := kind.presets.get(asked.preset)) is None:
        raise OptionError(f"{a(kind.name)} bank has no published parts.", t"Leave out {Option('preset')}.")
    gate = asked.gate or usual.gate
    staged = gate_type(gate).staged and kind.staged and not asked.preset
    if len(stages := _resolve(asked.encoder or usual.encoder, kind, staged)) > 1 and not staged:
        cause = f"{a(kind.name)} bank with the {gate} gate takes an encoder of one stage."
        raise OptionError(
            cause, t"Leave out {Option('encoder')}, or name one network, as in {Option('encoder', 'small')}."
        )
    photos = None if asked.reference is None else read_reference(asked.reference)
    new = (Setup(kind.name, gate, one.spec, "paper" if asked.preset else None, price=one.price) for one in stages)
    loader.hold(stage.weights for stage in stages if stage.spec.revision is None)
    *glances, last = (_with_generalist(loader, kind, setup, photos, progress) for setup in new)
    return replace(last, glances=tuple(glances))


def _with_generalist(loader: Loader, kind: Kind, setup: Setup, photos: Examples | None, progress: Progress) -> Setup:
    spec, gate = setup.encoder, setup.gate
    if photos is not None:
        lesson = kind.reader.encode(photos, bank_context(loader, setup, progress))
        files, examples = fit_generalist(lesson, gate), len(photos)
    elif found := shipped(spec, gate):
        files, examples = found, int(Statistics.from_state(unpack(found[0])).counts.sum())
    elif gate_type(gate).needs_reference:
        cause = f"the {gate} gate needs statistics of general photos, and none ship for {spec.describe()}."
        raise BankError(cause, t"Point {Option('reference')} at a folder of a few hundred varied photos.")
    else:
        return setup
    loader.hold(files)
    return replace(setup, generalist=TaskRecord.of(GENERALIST, (), examples, files))


def _resolve(choice: str | os.PathLike[str], kind: Kind, staged: bool) -> list[Stage]:
    stages = resolve_stages(os.fspath(choice), staged)
    return [stage._replace(spec=replace(stage.spec, close_up=kind.reader.close_up)) for stage in stages]

"""The data of one `learn`, read as its options ask. Nothing here imports torch, so that a dry run is quick."""

import logging
from collections.abc import Callable
from contextlib import suppress
from copy import replace
from functools import partial
from typing import Any

from expertgate.engine.learning.request import Request, Validating
from expertgate.errors import BankError, DataError, NoLabelsError, Option, OptionError, a, name_some
from expertgate.inputs import Examples
from expertgate.inputs.groups import groups_by_pattern, named_groups
from expertgate.inputs.hints import Hints
from expertgate.inputs.labels import Labels
from expertgate.kinds import Reader, load_reader
from expertgate.kinds.reader import DEFAULT_KIND, check_suits
from expertgate.results.summary import Summary
from expertgate.runtime.addresses import is_uri
from expertgate.store.folder import Store
from expertgate.store.manifest import Manifest, task_name

type Fetch = Callable[..., Examples]

logger = logging.getLogger(__name__)


def read_data(kind: str, reader: Reader, bank: Manifest, request: Request, data: object, labels: Labels) -> Any:
    reader = reader.guided(_hints_for(bank, request))
    data = data if isinstance(data, Examples) else reader.read(data, labels, "train")
    data = _with_validation(data, kind, reader, request.validating)
    if request.on_read:
        request.on_read(reader.summarise(data))
    elif isinstance(data, Examples):
        for note in data.source.notes:
            logger.warning("%s", note)
    return data


def _with_validation(data: Any, kind: str, reader: Reader, asked: Validating) -> Any:
    """What was read, with the groups that were named and the validation set that was given."""
    if asked.validation is not None and not (reader.validates and isinstance(data, Examples)):
        cause = f"{a(kind)} task sets a part of its own data aside for validation."
        raise OptionError(cause, t"Leave out {Option('validation')}, and score that data with `evaluate`.")
    if not isinstance(data, Examples):
        if asked.groups is not None or asked.group is not None:
            option = Option("group" if asked.groups is None else "groups")
            raise OptionError(f"{a(kind)} task finds its groups by itself.", t"Leave out {option}.")
        return data
    held = data.validation if reader.validates else None
    if asked.validation is not None:
        given = asked.validation
        held = given if isinstance(given, Examples) else _read_held(reader, given, data.classes)
        if held.classes and set(held.classes).isdisjoint((*data.classes, *reader.hints.known)):
            cause = f"no class in {held.origin} ({name_some(held.classes, 3)}) is a class of {data.origin}."
            raise DataError(cause, "Check that the two belong together.")
    if asked.groups is not None:
        data = named_groups(data, asked.groups)
    elif asked.group is not None:
        data = groups_by_pattern(data, asked.group)
        held = held and groups_by_pattern(held, asked.group, required=False)
    return replace(data, validation=held)


def _read_held(reader: Reader, data: object, classes: tuple[str, ...]) -> Any:
    """It may keep its labels as the training data does, or in class folders."""
    if reader.hints.label is not None:
        with suppress(NoLabelsError):
            return reader.guided(Hints(reader.hints.label, classes)).read(data, None, "validation")
    return reader.guided(Hints(known=classes)).read(data, None, "validation")


def fetched(fetch: Fetch, reader: Reader, bank: Manifest, request: Request, data: object) -> tuple[Request, Any]:
    """With the data and the validation set read by `fetch`, if they are addresses."""
    read = partial(fetch, hints=reader.guided(_hints_for(bank, request)).hints, labelled=reader.labelled)
    if is_uri(held := request.validating.validation):
        request = replace(request, validating=replace(request.validating, validation=reader.sifted(read(held))))
    return request, reader.sifted(read(data)) if is_uri(data) else data


def _hints_for(bank: Manifest, request: Request) -> Hints:
    earlier = bank.find(task_name(request.task)) if request.add else None
    return Hints(request.label, earlier.classes if earlier else (), doubt_pairs=request.choices.kind is None)


def dry_run(store: Store, request: Request, data: object, labels: Labels, fetch: Fetch | None = None) -> Summary:
    """What `learn` would read. It refuses the same data, and a name that is taken. `fetch` reads an address."""
    bank, asked = store.read(), request.choices.kind
    task_name(request.task)
    request.check_against(bank, store.name)
    kind = asked or (bank.setup.kind if bank.setup else None)
    reader = load_reader(kind or DEFAULT_KIND)
    if bank.setup and kind != bank.setup.kind:
        raise fixed("kind", bank.setup.kind)
    if fetch:
        request, data = fetched(fetch, reader, bank, request, data)
    check_suits(data, kind)
    found = list[Summary]()
    read_data(kind or DEFAULT_KIND, reader, bank, replace(request, on_read=found.append), data, labels)
    return found[0]


def fixed(what: str, value: str) -> BankError:
    return BankError(f"this bank's {what} is {value}, fixed by its first task.", "Keep to that, or start a new bank.")

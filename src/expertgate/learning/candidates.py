"""The generalist's place in a bank: always a candidate source, and a task if the user asks."""

from copy import replace

from expertgate.errors import BankError
from expertgate.experts.generalist import imagenet_classes
from expertgate.loaded import Loader
from expertgate.store import Manifest, Setup, TaskRecord


def with_generalist(setup: Setup, tasks: dict[str, TaskRecord]) -> dict[str, TaskRecord]:
    return {setup.generalist.name: setup.generalist, **tasks} if setup.generalist else tasks


def check_generalist(setup: Setup) -> TaskRecord:
    if setup.generalist is None:
        raise BankError(
            f"this bank has no generalist: none ships for {setup.encoder.describe()}. "
            "Start a bank with --reference and a folder of general photos."
        )
    return setup.generalist


def generalist_task(loader: Loader, setup: Setup, before: Manifest) -> list[TaskRecord]:
    """The generalist as a task, unless the bank has it already."""
    generalist = check_generalist(setup)
    if before.find(generalist.name):
        return []
    if setup.kind == "route":
        return [generalist]
    if setup.kind != "classify":
        raise BankError(f"the generalist is a classifier, of no use in a {setup.kind} bank. Leave out --generalist.")
    if loader.encoder(setup).imagenet_head() is None:
        raise BankError(f"{setup.encoder.model} has no ImageNet head. Leave out --generalist, or use --preset paper.")
    return [replace(generalist, classes=imagenet_classes(), expert_type="imagenet")]

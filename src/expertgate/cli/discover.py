"""The command that finds likely new classes."""

from pathlib import Path
from typing import Annotated

import typer

from expertgate.cli.options import BankPath, Device, Json, open_bank
from expertgate.cli.sorting import Sorter, check_outside
from expertgate.cli.terminal import count, say, show_json, show_table
from expertgate.results.answers import Prediction
from expertgate.store.folder import Store

SHEET = "contact-sheet.html"


def discover(
    bank: BankPath,
    inputs: Annotated[list[str], typer.Argument(metavar="INPUT...", help="Pictures, or folders of them.")],
    as_json: Json = False,
    sort: Annotated[Path | None, typer.Option(metavar="DIR", help="Copy each group into a folder in DIR.")] = None,
    sheet: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a contact sheet, as HTML.")] = None,
    device: Device = None,
) -> None:
    """Group the pictures that the bank does not know into likely new classes."""
    Store(bank).read_existing()
    from expertgate import report  # It imports torch.
    from expertgate.report.contacts import by_group, contact_sheet

    sorter = None
    if sort:
        check_outside(bank, sort)
        sorter, sheet = Sorter(sort, {}, link=False), sheet or sort / SHEET
        sorter.check_unused("Groups are numbered afresh each time, so choose a new folder.")
    if sheet:
        report.check_destination(sheet)
    with open_bank(bank, device) as opened:
        found = opened.discover(sorter.without_sorted(inputs) if sorter else inputs)
    groups = by_group(found)
    for one in found:
        if sorter and one.group:
            sorter.place(Prediction(one.input, f"group-{one.group:0{len(str(len(groups)))}}"))
    if sheet:
        report.save(contact_sheet(opened.path.name, found), sheet)
    for one in found:
        if as_json:
            show_json({name: value for name, value in vars(one).items() if name != "error" or value})
        elif one.error:
            say(f"error: {one.input}: {one.error}")
    if groups and not as_json:
        rows = ((number, own[0].near or "-", own[0].input, len(own)) for number, own in groups.items())
        show_table(["group", "near", "such as", "pictures"], rows, text_columns=3)
    unknown, grouped = sum(one.task is None and not one.error for one in found), sum(map(len, groups.values()))
    say(f"Of {count(len(found), 'picture')}, {unknown} unknown; {grouped} of those in {count(len(groups), 'group')}.")
    if sheet:
        say(f"Wrote the contact sheet to {sheet}.")
    if sort and groups:
        say(f"Give the folders in {sort} their classes' names, and `learn` it.")
    raise typer.Exit(int(any(one.error for one in found)))

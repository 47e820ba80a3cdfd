"""The groups that `discover` found, as a contact sheet."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from expertgate.errors import PictureError
from expertgate.inputs import load_picture
from expertgate.report.page import document
from expertgate.report.thumbnails import thumbnail
from expertgate.results.answers import Found
from expertgate.results.markup import Html, tag

SHOWN, IN_ALL, SIDE = 24, 1200, 96


def by_group(found: Iterable[Found]) -> dict[int, list[Found]]:
    groups = defaultdict(list)
    for one in found:
        if one.group is not None:
            groups[one.group].append(one)
    return dict(sorted(groups.items()))


def contact_sheet(name: str, found: Iterable[Found]) -> str:
    groups, sections = by_group(found), []
    shown = min(SHOWN, max(3, IN_ALL // max(len(groups), 1)))
    for number, members in groups.items():
        some = members[:: -(-len(members) // shown)]
        about = f"{len(members):,} pictures" + (f", of which {len(some)} are shown" if some != members else "")
        near = f". They lie just outside the task {members[0].near!r}" if members[0].near else ""
        pictures = tag("div", *_thumbnails(some), class_="contacts")
        sections.append(tag("section", tag("h2", f"Group {number}"), tag("p", f"{about}{near}."), pictures))
    summary = tag("p", f"Groups among the pictures that the bank does not know: {len(groups)}. Each may be a class.")
    return document(f"{name}: new groups", tag("body", tag("h1", name), summary, *sections))


def _thumbnails(members: Sequence[Found]) -> Iterator[Html]:
    for one in members:
        with suppress(PictureError):  # It may have gone since it was answered.
            image = load_picture(one.input)
            image.thumbnail((SIDE, SIDE))
            yield tag("span", thumbnail(image, one.input), title=one.input)

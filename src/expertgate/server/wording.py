"""The library's errors, for a client that has a query and for a person who has the page. Neither sees our paths."""

import re
import tempfile
from pathlib import Path

from huggingface_hub import constants

from expertgate.errors import ExpertGateError, Option, Text, on_command_line
from expertgate.inputs.names import printable
from expertgate.kinds import KINDS, load_kind
from expertgate.server.schemas import Advice, Error

_IN_A_QUERY = (
    *("task", "always", "threshold", "accept", "top"),
    *("kind", "add", "replace", "steps", "label", "group", "cascade", "join", "new"),
)
_ON_THE_PAGE = {
    "add": "“Add these examples”",
    "replace": "“Replace it”",
    "steps": "“Training steps”",
    "label": "“Labels”",
    "group": "“Groups”",
    "cascade": "“Forget”",
}
_ELSEWHERE = "(on the command line)"


def explained(error: ExpertGateError, bank: Path, but_for: Path | None = None) -> Error:
    """The paths under `but_for` are left for the caller to replace."""
    ours = {bank: bank.name, constants.HF_HUB_CACHE: "HF_HUB_CACHE", tempfile.gettempdir(): "TMPDIR"}
    names = {str(path): name for path, name in ours.items()} | ({str(but_for): str(but_for)} if but_for else {})
    sentences = re.split(r"(?<=\.) (?=[A-Z])", error.remedy.worded(_on_the_page))
    remedy = " ".join([one for one in sentences if _ELSEWHERE not in one] or sentences)
    on_page = f"{error.cause.worded(_on_the_page)} {remedy}".replace("Check the path.", "Choose another.").rstrip()
    options = (piece for piece in error.remedy.pieces if isinstance(piece, Option) and piece.name in _IN_A_QUERY)
    return Error(
        error=_without_paths(error.worded(_in_a_query), names),
        on_page=_without_paths(on_page, names),
        advice=[Advice(option=one.name, value=one.value) for one in options if isinstance(one.value, str | bool)],
    )


def for_the_page(text: Text) -> str:
    return text.worded(_on_the_page)


def _in_a_query(option: Option) -> str:
    if option.name not in _IN_A_QUERY:
        return f"{on_command_line(option)} {_ELSEWHERE}"
    value = str(option.value).lower() if isinstance(option.value, bool) else option.value
    return option.name if value is None else f"{option.name}={value}"


def _on_the_page(option: Option) -> str:
    if option.name == "kind" and option.value in KINDS.names():
        return f"“{load_kind(str(option.value)).display.purpose}”"
    if option.name not in _ON_THE_PAGE:
        return f"{on_command_line(option)} {_ELSEWHERE}"
    return _ON_THE_PAGE[option.name] + (f" as {option.value}" if isinstance(option.value, str) else "")


def _without_paths(text: str, names: dict[str, str]) -> str:
    paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return printable(re.sub(rf"(?<![\w/])({paths})(?![\w-])", lambda match: names[match[0]], text))

"""The library's messages, which name options as the command line spells them, for those who have only HTTP."""

import re

from expertgate.inputs.names import printable

# A name in quotes comes first, so that a task called '--add' keeps its name.
_OPTION = re.compile(r"""(?<!\w)(['"]).*?\1(?!\w)|(?:`forget |(?<!\S))--(?P<name>kind \w+|[a-z]+)`?""")
_QUERY = {"add": "add=true", "replace": "replace=true", "cascade": "cascade=true", "steps": "steps"}


def for_clients(message: str) -> str:
    """Options that a query can hold are spelled as there. For any other, it says where to find them."""
    foreign = []

    def respell(match: re.Match[str]) -> str:
        name = match["name"] or ""
        if name.startswith("kind "):
            return name.replace(" ", "=")
        if name and name not in _QUERY:
            foreign.append(name)
        return _QUERY.get(name, match[0])

    text = _OPTION.sub(respell, printable(message))
    return text + " (Options with two dashes are for the command line.)" * bool(foreign)

"""Only kinds/ knows a kind by name."""

import ast
import re
from pathlib import Path

import expertgate
from expertgate.kinds import KINDS

SOURCE = Path(expertgate.__file__).parent


def test_no_code_outside_kinds_holds_the_name_of_one():
    """The page's scripts too. "play" is also an extra, and "route" a key of the web framework's."""
    found = []
    for file in (file for file in SOURCE.rglob("*.py") if "kinds" not in file.relative_to(SOURCE).parts):
        texts = (node.value for node in ast.walk(ast.parse(file.read_text())) if isinstance(node, ast.Constant))
        found += [(file.name, text) for text in texts if text in KINDS.built_in]
    for file in (SOURCE / "server/page").iterdir():
        found += [
            (file.name, name) for name in re.findall(rf"""["']({"|".join(KINDS.built_in)})["']""", file.read_text())
        ]
    assert sorted(found) == [("failures.py", "route"), ("importing.py", "play"), ("play.py", "play")]

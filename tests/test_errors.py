"""An error is data, which each face words in its own terms."""

import ast
import pickle
import re
from pathlib import Path

import pytest

import expertgate
from expertgate import BankError
from expertgate.errors import DataError, Option


def test_each_face_words_the_remedy_and_leaves_names_alone(bank, photos, cli, serve, until):
    name, day = "x --add {add}", photos / "landscapes/train/day"
    with pytest.raises(BankError) as raised:
        bank.learn(name, photos / "landscapes", add=True)
    assert (str(raised.value.cause), Option("add", True) in raised.value.remedy.pieces) == (
        f"{bank.path} has no task {name!r} to add to.",
        True,
    )
    client = serve(bank.path, learning=True)
    client.post(
        "/tasks", params={"name": name, "add": True}, files=[("file", ("a/1.png", (day / "000.png").read_bytes()))]
    )
    said = {
        "add=True": str(pickle.loads(pickle.dumps(raised.value))),  # As Ray sends it.
        "--add": cli("learn", bank.path, name, photos / "landscapes", "--add").stderr.removeprefix("error: ").strip(),
        "add=true": until(lambda: client.get("/learning").json()["error"]),
    }
    causes = dict.fromkeys(said, raised.value.cause) | {"add=true": f"bank has no task {name!r} to add to."}
    assert said == {option: f"{causes[option]} Check the name, or leave out {option}." for option in said}


def test_no_message_of_the_library_spells_a_flag():
    source, found = Path(expertgate.__file__).parent, []
    for file in (file for file in source.rglob("*.py") if file.relative_to(source).parts[0] not in ("cli", "server")):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        texts = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
        found += [flag for text in texts for flag in re.findall(r"--[a-z]+", text)]
    assert found == ["--head"]  # Ray's own.


def test_pictures_with_no_labels_are_pointed_to_the_kind_that_needs_none(bank, photos):
    with pytest.raises(DataError, match=r"no class folders.*kind='route'"):
        bank.learn("loose", photos / "shapes/train/star")

"""The examples in the README and the manual run, and print what they say."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from expertgate.cli.app import app

ROOT = Path(__file__).parents[1]


def without_percentages(text):
    return re.sub(r"\d+%", "", text).strip()


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(
            f"docs/{page}.md"
            for page in (
                "guide",
                "trust",
                "mending",
                "progressive",
                "restore-and-play",
                "forecast",
                "anomaly",
                "reports",
                "export",
            )
        ),
    ],
)
def test_examples(page, cli, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"^```(python|console)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    assert len(blocks) >= 2
    names = {"__name__": __name__}  # So that a deprecated call in an example fails, as one here would.
    for language, block in blocks:
        if language == "python":
            exec(block, names)
            assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", block)
            continue
        for command, printed in re.findall(r"^\$ expertgate (.*)\n((?:[^$].*\n)*)", block, re.MULTILINE):
            ran = cli(*shlex.split(command))
            assert ran.returncode == 0, ran.stderr
            assert without_percentages(printed) in without_percentages(ran.stdout)


def test_the_command_line_page_names_every_command_and_option():
    page = (ROOT / "docs/cli.md").read_text("utf-8")
    for name, command in get_command(app).commands.items():
        assert f"`{name} " in page
        options = {parameter.opts[0] for parameter in command.params if parameter.opts[0].startswith("--")}
        own = re.findall(rf"^\| `{name} .*|^## {name}\n(?:(?!##).*\n)*", page, re.MULTILINE)
        assert options - {"--device", "--json", "--memory"} <= set(re.findall(r"--[a-z-]+", "".join(own)))

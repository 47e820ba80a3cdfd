import sys

import pytest

from expertgate.runtime import importing


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize(
    ("module", "command"),
    [
        ("onnxscript", ["export", "bank", "bank.onnx"]),
        ("ray", ["predict", "bank", "a.png", "--ray", "local"]),
        ("gymnasium", ["learn", "new", "pong", "ALE/Pong-v5", "--kind", "play"]),
        ("ale_py", ["learn", "new", "pong", "ALE/Pong-v5", "--kind", "play"]),
    ],
)
def test_a_missing_extra_gets_one_line_that_names_the_python_it_needs(cli, bank, monkeypatch, module, command, later):
    monkeypatch.chdir(bank.path.parent)
    monkeypatch.setattr(importing, "PYTHON", (3, 15) if later else (3, 14))
    monkeypatch.setitem(sys.modules, module, None)
    for name in [name for name in sys.modules if name.startswith("expertgate.cluster")]:
        monkeypatch.delitem(sys.modules, name)
    ran = cli(*command)
    assert (ran.returncode, ran.stderr.count("\n"), "pip install '.[" in ran.stderr) == (1, 1, True)
    assert ("needs Python 3.14" in ran.stderr) == later

import os
import re
import signal
import socket
import subprocess
import sys
from functools import partial

import httpx
import pytest


def test_mistakes_get_one_line(cli, bank, tmp_path, monkeypatch):
    monkeypatch.delenv("EXPERTGATE_TOKEN", raising=False)

    def error(*arguments):
        ran = cli("serve", *arguments)
        assert (ran.returncode, len(ran.stderr.splitlines())) == (1, 1)
        return ran.stderr

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = "--port", taken.getsockname()[1]
        assert "the port is in use" in error(bank.path, *port)
        assert "needs a token" in error(bank.path, *port, "--host", "0.0.0.0")
        assert "ASCII" in error(bank.path, *port, "--token", "two words")
        assert "there is no bank" in error(tmp_path / "new", *port)
        monkeypatch.setitem(sys.modules, "uvicorn", None)
        assert "[serve]" in error(bank.path, *port)


def test_help_needs_neither_torch_nor_fastapi():
    command = [sys.executable, "-X", "importtime", "-m", "expertgate", "serve", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "expertgate.cli.serve" in ran.stderr
    assert not re.search(r"\| +(torch|fastapi)$", ran.stderr, re.MULTILINE)


@pytest.mark.parametrize("stop", ["SIGINT", "SIGHUP"])
def test_it_serves_until_ctrl_c_or_the_terminal_closes(tmp_path, stop):
    command = [sys.executable, "-m", "expertgate", "serve", tmp_path / "new", "--port", "0", "--allow-learning"]
    environment = os.environ | {"EXPERTGATE_TOKEN": "secret"}
    heeded = partial(signal.signal, signal.Signals[stop], signal.SIG_DFL)  # The tests may run under nohup.
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=heeded) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=120) as client:
                assert client.get("/bank").status_code == 401
                about = client.get("/bank", headers={"authorization": "Bearer secret"}).json()
            assert about == {"name": "new", "kind": None, "learning": True, "drift": []}
            server.send_signal(signal.Signals[stop])
            assert (server.wait(120), server.stderr.read()) == (0, "Stopped.\n")
        finally:
            server.kill()

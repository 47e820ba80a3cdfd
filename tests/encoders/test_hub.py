"""Each way in which a download fails, against a hub on loopback."""

import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from huggingface_hub import constants
from huggingface_hub.utils import _http

from expertgate import Bank, EncoderError

STORED = Path(__file__).parents[1] / "stored"
BANK = STORED / "format-1-classify"
FOUND = {"X-Repo-Commit": "a" * 40, "ETag": '"abc"'}


@pytest.fixture
def hub(monkeypatch, tmp_path, fresh_encoders):
    """It answers every request with `status` and `headers`. The client's pauses are noted in `waits`, and skipped."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(hub.status)
            for header in {"Content-Length": "0", **hub.headers}.items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    def move_to(port):
        monkeypatch.setattr(constants, "ENDPOINT", address := f"http://127.0.0.1:{port}")
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    hub = SimpleNamespace(status=200, headers={}, waits=[], move_to=move_to)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**10)  # As good as for ever, which must work too.
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(_http, "time", SimpleNamespace(**vars(_http.time) | {"sleep": hub.waits.append}))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    _http.close_session()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        move_to(server.server_port)
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield hub
        server.shutdown()
    _http.close_session()


def refusal():
    with pytest.raises(EncoderError) as caught:
        Bank(BANK).preload()
    assert caught.value.__cause__
    return str(caught.value)


@pytest.mark.parametrize(
    ("status", "code", "cause", "remedy"),
    [
        (401, "", "HTTP 401", "HF_TOKEN"),
        (401, "GatedRepo", "gated", "Accept its terms"),
        (402, "", "allowance", "wait"),
        (403, "", "HTTP 403", "proxy"),
        (403, "GatedRepo", "gated", "Accept its terms"),
        (404, "", "HTTP 404", "HF_ENDPOINT"),
        (404, "RepoNotFound", "HTTP 404", "HF_ENDPOINT"),
        (404, "RevisionNotFound", "its revision", "Copy the Hugging Face cache"),
        (404, "EntryNotFound", "no model.safetensors", "Convert"),
        (429, "", "limiting", "few minutes"),
        (503, "", "out of service (HTTP 503)", "later"),
        (200, "", "not a model hub", "proxy"),
    ],
)
def test_each_refusal_has_its_own_cause_and_remedy(hub, status, code, cause, remedy):
    hub.status, hub.headers = status, {"X-Error-Code": code}
    assert cause in (message := refusal()) and remedy in message and "connection" not in message


def test_only_a_hub_that_cannot_be_reached_is_blamed_on_the_connection(hub):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub.move_to(deaf.getsockname()[1])
        assert "Check the connection" in refusal()


def test_offline_mode_is_named(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in refusal()


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    hub.headers = FOUND
    (tmp_path / "cache").touch()
    assert f"{tmp_path / 'cache'} cannot be used" in (message := refusal()) and "HF_HUB_CACHE" in message


@pytest.mark.parametrize(("status", "headers"), [(429, {"RateLimit": '"resolvers";r=0;t=280'}), (429, {}), (503, {})])
def test_the_command_says_how_long_it_waits(hub, cli, monkeypatch, status, headers):
    monkeypatch.setenv("HF_HUB_VERBOSITY", "error")
    hub.status, hub.headers = status, headers
    ran = cli("predict", BANK, STORED / "pictures")
    *waits, last = ran.stderr.splitlines()
    assert ran.returncode == 1 and last.startswith("error: ") and f"HTTP {status}" in last
    assert waits and all(f"Waiting {seconds:g} s" in line for seconds, line in zip(hub.waits, waits, strict=True))

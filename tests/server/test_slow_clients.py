"""A client that sends a folder slowly keeps nobody else from teaching."""

import select
import tempfile
from contextlib import closing
from http.client import HTTPConnection

import pytest

from expertgate.server import limits

START = b'--x\r\nContent-Disposition: form-data; name="a/1.png"\r\n\r\n'


@pytest.fixture
def client(serve, tmp_path):
    return serve(tmp_path / "bank", learning=True)


@pytest.fixture
def upload(client):
    """One that has begun, and is far from its end."""
    with closing(HTTPConnection(client.base_url.host, client.base_url.port)) as connection:
        headers = {"content-type": "multipart/form-data; boundary=x", "content-length": str(10**9)}
        yield lambda start: connection.request("POST", "/tasks?name=slow&kind=classify", start, headers) or connection


def trickle(connection):
    """The server's answer to a byte every 20 ms."""
    for _ in range(1000):
        if select.select([connection.sock], [], [], 0.02)[0]:
            return connection.getresponse()
        connection.send(b".")
    pytest.fail("the server is still waiting")


@pytest.mark.parametrize("head_start", [0, 10**6])
def test_a_trickle_is_cut_off_however_fast_it_began(client, upload, monkeypatch, head_start):
    monkeypatch.setattr(limits, "SILENCE", 0.3)
    answer = trickle(upload(START + bytes(head_start)))
    assert answer.status == 408 and b"10 kB a second" in answer.read()
    assert client.get("/learning").json()["state"] == "failed"
    assert client.post("/tasks?name=next&kind=classify", files={"a/1.png": b""}).status_code == 202


def test_an_upload_can_be_stopped_by_another_client(client, upload, until):
    connection = upload(START)
    until(lambda: client.get("/learning").json())
    client.delete("/learning")
    assert trickle(connection).status == 409
    assert client.get("/learning").json()["state"] == "stopped"


def test_a_temporary_folder_that_has_vanished_is_explained(client, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert client.post("/tasks?name=a&kind=classify", files={"a/1.png": b""}).status_code == 507
    assert client.get("/learning").json()["state"] == "failed"

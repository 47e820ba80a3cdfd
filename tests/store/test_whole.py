import errno
import os

import pytest

from expertgate.store.whole import new_file


@pytest.fixture(params=["with links", "as on a memory card"])
def path(request, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EPERM, "no links")

    if request.param != "with links":
        monkeypatch.setattr(os, "link", refuse)
    return tmp_path / ("a" * 255)


def test_of_two_writers_the_first_to_finish_keeps_the_name(path):
    with pytest.raises(FileExistsError), new_file(path) as slow:
        slow.write(b"slow")
        assert not path.exists()
        with new_file(path) as quick:
            quick.write(b"quick")
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"quick")


def test_a_file_that_appears_meanwhile_is_not_replaced(path):
    with pytest.raises(FileExistsError), new_file(path):
        path.write_bytes(b"theirs")
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"theirs")


def test_a_failure_leaves_nothing(path):
    with pytest.raises(KeyboardInterrupt), new_file(path):
        raise KeyboardInterrupt
    assert not list(path.parent.iterdir())

import pytest
from PIL import Image


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Draw a picture at each path, in a fresh current folder. A path that ends in a slash is an empty folder."""
    monkeypatch.chdir(tmp_path)

    def make(*paths):
        for path in paths:
            if path.endswith("/"):
                (tmp_path / path).mkdir(parents=True)
            else:
                (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
                Image.new("RGB", (6, 5), "red").save(tmp_path / path, "PNG")

    return make

import shutil

import pytest
from faults.harness import TINY, few

from expertgate import Bank


@pytest.fixture(autouse=True, scope="module")
def _thrift(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_cache_path", lambda name: cache)
        yield


@pytest.fixture(scope="module")
def original(_thrift, tmp_path_factory):
    """Shapes and digits, from nine pictures each. It is shared: do not change it."""
    bank = Bank(tmp_path_factory.mktemp("tiny") / "bank")
    for task in "shapes", "digits":
        bank.learn(task, few(task), encoder=TINY)
    return bank.path


@pytest.fixture
def tiny(original, tmp_path):
    return Bank(shutil.copytree(original, tmp_path / "bank"))


@pytest.fixture(scope="module")
def circle():
    return few("shapes")[0][0]

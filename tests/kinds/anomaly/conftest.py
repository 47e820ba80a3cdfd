import shutil

import pytest

from expertgate import Bank, drawings


@pytest.fixture(scope="session")
def parts(tmp_path_factory):
    """parts/PRODUCT/, in MVTec's layout."""
    folder = tmp_path_factory.mktemp("parts")
    for product in drawings.PRODUCTS:
        drawings.save_parts(product, folder / product, good=12, tests=2)
    return folder


@pytest.fixture(scope="session")
def _line(parts, tmp_path_factory):
    bank = Bank(tmp_path_factory.mktemp("line") / "bank")
    for product in drawings.PRODUCTS:
        bank.learn(product, parts / product, kind="anomaly", encoder="small@84")
    return bank


@pytest.fixture
def line(_line, tmp_path):
    """A bank of both products, in a copy of the test's own."""
    return Bank(shutil.copytree(_line.path, tmp_path / "line"))

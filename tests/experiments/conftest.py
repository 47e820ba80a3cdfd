import io
import runpy
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import pytest

import experiments


def _run(name, *arguments):
    out, err, code = io.StringIO(), io.StringIO(), 0
    with patch.object(sys, "argv", [name, *map(str, arguments)]), redirect_stdout(out), redirect_stderr(err):
        try:
            runpy.run_path(str(Path(experiments.__file__).parent / f"{name}.py"), run_name="__main__")
        except SystemExit as ended:
            if isinstance(code := ended.code, str):
                err.write(f"{code}\n")
                code = 1
    return subprocess.CompletedProcess(name, code, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def experiment():
    """Run `python -m experiments.NAME` in this process, which spares each test the import of torch."""
    return _run


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    yield folder
    shutil.rmtree(folder)  # Hundreds of megabytes of weights.

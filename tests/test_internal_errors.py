"""The tests' own guard: an internal error fails a test, wherever the product catches it."""

import subprocess
import sys

from tests.conftest import ROOT

CARELESS = """
import pytest, typer
from typer.testing import CliRunner
from volfit.cli.logs import errors_as_exit_code

def test_logged():
    with pytest.raises(SystemExit), errors_as_exit_code():
        {}["missing"]

def test_swallowed_by_the_runner():
    (app := typer.Typer()).command("crash")(lambda: {}["missing"])
    assert CliRunner().invoke(app).exit_code == 1

@pytest.mark.internal_error
def test_on_purpose():
    test_logged()
"""


def test_a_test_that_overlooks_one_fails(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # they could change what is printed
    (tmp_path / "test_careless.py").write_text(CARELESS)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.conftest", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert "2 failed, 1 passed" in done.stdout

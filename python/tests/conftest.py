"""These tests run against an installed wheel. `.ci/run` shows how."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tests" / "reference"))


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def binary():
    """Runs the binary that cargo built, which knows nothing of Python."""
    path = os.environ["SLOPEWISE_BINARY"]

    def run(arguments, status=0):
        done = subprocess.run(
            [path, *arguments.split()], capture_output=True, text=True, check=False
        )
        assert done.returncode == status, done.stderr
        return done

    return run

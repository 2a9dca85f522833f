"""A short run of the fault harness: one fault of each kind."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.programs import program


def test_nothing_accepted_is_lost_through_one_fault_of_each_kind(tmp_path):
    if subprocess.run([program("unshare"), "--map-root-user", "--mount", "true"]).returncode:
        pytest.skip("this system gives a user no mount namespace")
    options = ["--jobs", "60", "--faults", "0", "--rate", "3", "--lease", "4", "--resume-within", "120"]
    command = [sys.executable, "-m", "benchmarks", "faults", *options, "--logs", tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr

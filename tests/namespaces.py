"""Tests that mount file systems or make networks, inside namespaces of their own."""

import os
import subprocess
import sys
from functools import wraps

import pytest

from tests.programs import program

_INSIDE = "TEST_IS_IN_NAMESPACES"
# With a PID namespace, whatever the test started ends with it.
_UNSHARE = ["--map-root-user", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]


def isolated(*programs):
    """Run a test, which takes `tmp_path` and needs these programs, in a pytest that has no network and may mount."""

    def decorate(test):
        @wraps(test)
        def outside(tmp_path, **_):
            for name in programs:
                program(name)
            unshare = [program("unshare"), *_UNSHARE]
            if subprocess.run([*unshare, "true"]).returncode:
                pytest.skip("this user may not make namespaces")
            node = f"{test.__code__.co_filename}::{test.__name__}"
            inside = [*unshare, sys.executable, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'inside'}", node]
            environment = os.environ | {_INSIDE: "1", "no_proxy": "*", "NO_PROXY": "*"}
            assert subprocess.run(inside, env=environment).returncode == 0, "its own report is in the captured output"

        return test if os.environ.get(_INSIDE) else outside

    return decorate


def mount_disk(folder, megabytes, prefix=()):
    subprocess.run([*prefix, "mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "packshot", folder], check=True)

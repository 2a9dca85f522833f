"""Each way to install, in a new environment outside the checkout. These download packages: pytest -m install."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_the_demo(tmp_path, origin):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "env")
    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run("env/bin/pip", "wheel", "--no-deps", ROOT)
        [requirement] = tmp_path.glob("packshot-*.whl")
    run("env/bin/pip", "install", "--no-compile", requirement)

    assert "granola/photo.jpg: lelmo-juniper-granola" in run("env/bin/packshot", "demo")
    assert (tmp_path / "packshot-demo/result.jpg").is_file()
    # The report needs a file that is not Python, and the service needs dependencies that the demo does not.
    run("env/bin/packshot", "evaluate", "packshot-demo/photos", "--store", "packshot-demo/store", "--report", "a.html")
    run("env/bin/python", "-c", "import packshot_workers.api.server, packshot_workers.serve")

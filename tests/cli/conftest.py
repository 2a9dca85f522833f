import json
import shutil
import sys
from dataclasses import dataclass

import pytest

from packshot_workers.cli import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def packshot(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    for name in ("PACKSHOT_STORE", "PACKSHOT_URL"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["packshot", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def source(tmp_path, pack_folder):
    """A copy of the folder that the stocked store was made from."""
    return shutil.copytree(pack_folder, tmp_path / "source")


@pytest.fixture
def on_stocked(packshot, stocked_path):
    return lambda *arguments: packshot(*arguments, "--store", stocked_path)

"""Other processes: the command line, the service, and how much memory they take."""

import os
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.support.background import repeating
from packshot_workers.client import Client
from tests.service.running import RunningService


def python(*arguments: object, **variables: str) -> None:
    """Run Python as a user would: without the settings of their service, or this process's limit on threads."""
    ours = ("PACKSHOT_", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, env=inherited | variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(command[:6])} failed:\n{done.stderr}")


def packshot(*arguments: object, **variables: str) -> None:
    python("-m", "packshot_workers", *arguments, **variables)


@contextmanager
def serving(store: Path, cores: int) -> Iterator[tuple[RunningService, Client]]:
    """`packshot serve` with the settings that it would choose on a machine with this many cores."""
    with (
        RunningService(store, concurrency=cores, background_nice=None) as service,
        Client(service.url, service.key) as client,
    ):
        yield service, client


@dataclass
class PeakMemory:
    """In megabytes, summed over processes. A page that several of them share counts once."""

    private: int = 0
    resident: int = 0  # with mapped files, which are page cache, and are given up under pressure


@contextmanager
def memory_of_children(every_seconds: float) -> Iterator[PeakMemory]:
    """The peak of all this process's descendants meanwhile. A sample takes some milliseconds of CPU. Linux only."""
    peak = PeakMemory()

    def sample() -> None:
        kilobytes = Counter()
        for process in psutil.Process().children(recursive=True):
            with suppress(FileNotFoundError, ProcessLookupError):
                rollup = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
                kilobytes.update({name: int(size) for name, size in re.findall(r"(\w+): +(\d+) kB", rollup)})
        peak.private = max(peak.private, round(kilobytes["Pss_Anon"] * 1024 / 1e6))
        peak.resident = max(peak.resident, round(kilobytes["Pss"] * 1024 / 1e6))

    with repeating(sample, every_seconds):
        yield peak
    sample()

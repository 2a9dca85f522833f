"""Other processes: the command line, the service, and how much memory they take."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from packshot_workers.client import Client
from tests.service.running import RunningService

_SAMPLE_SECONDS = 0.02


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
    """In megabytes, summed over processes."""

    private: int = 0
    resident: int = 0  # with mapped files, which are page cache: shared, and given up under pressure


@contextmanager
def memory_of_children() -> Iterator[PeakMemory]:
    """The peak of all this process's descendants meanwhile, sampled every 20 ms."""
    peak, stop = PeakMemory(), threading.Event()

    def watch() -> None:
        family, listed_at = [], 0.0
        while True:
            if not family or time.monotonic() - listed_at > 0.5:  # listing costs far more than reading
                family, listed_at = psutil.Process().children(recursive=True), time.monotonic()
            uses = []
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    uses.append(process.memory_info())
            peak.private = max(peak.private, round(sum(use.rss - use.shared for use in uses) / 1e6))
            peak.resident = max(peak.resident, round(sum(use.rss for use in uses) / 1e6))
            if stop.wait(_SAMPLE_SECONDS):
                return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        stop.set()
        watcher.join()

"""What each process of a running service holds, from /proc. Linux only."""

import os
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.support.background import repeating
from tests.service.running import Command

CAP = 1000  # megabytes


def megabytes(pid: int, figure: str) -> float:
    """VmHWM is the peak of resident memory, mapped files included. RssAnon is what is not a mapped file."""
    return int(re.search(rf"{figure}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def of_roles(command: Command, figure: str) -> dict[str, float]:
    return {role: megabytes(pid, figure) for role, pid in command.pids().items()}


@contextmanager
def capped(command: Command) -> Iterator[None]:
    """Kill a process whose resident memory has passed CAP, however briefly, as a container would. Fail if any died."""
    processes = command.pids()

    def enforce() -> None:
        for pid in processes.values():
            if megabytes(pid, "VmHWM") > CAP:
                os.kill(pid, signal.SIGKILL)

    with repeating(enforce, 0.1):
        yield
    assert command.pids() == processes, "a process died"
    assert max(of_roles(command, "VmHWM").values()) <= CAP


def reset_peaks(command: Command) -> None:
    for pid in command.pids().values():
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def open_files(pid: int) -> int:
    """Without what a connection takes: its socket and, in Celery, an epoll."""
    targets = (str(file.readlink()) for file in Path(f"/proc/{pid}/fd").iterdir())
    return sum(not target.startswith(("socket:", "anon_inode:[eventpoll]")) for target in targets)

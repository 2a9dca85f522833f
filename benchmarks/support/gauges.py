"""What each process of a running service holds, from /proc. Linux only."""

import re
from pathlib import Path

from tests.service.running import Command


def megabytes(pid: int, figure: str) -> float:
    """VmHWM is the peak of resident memory, mapped files included. RssAnon is what is not a mapped file."""
    return int(re.search(rf"{figure}:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


def of_roles(command: Command, figure: str) -> dict[str, float]:
    return {role: megabytes(pid, figure) for role, pid in command.pids().items()}


def reset_peaks(command: Command) -> None:
    for pid in command.pids().values():
        Path(f"/proc/{pid}/clear_refs").write_text("5")


def open_files(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))

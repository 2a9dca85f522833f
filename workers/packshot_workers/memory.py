"""Keeping a long-lived process's memory level."""

import ctypes
from threading import Thread
from time import sleep

_INTERVAL = 10  # seconds; freed pages that are soon needed again are not worth giving back


def keep_giving_memory_back() -> None:
    """glibc holds on to freed pages within its heap, so a process would creep up to the most that it ever needed."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)

    def repeat() -> None:
        while trim:
            sleep(_INTERVAL)
            trim(0)

    Thread(target=repeat, daemon=True).start()

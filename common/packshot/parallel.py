"""Bulk work on every core."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice
from typing import TypeVar

import cv2
import loky
from threadpoolctl import threadpool_limits

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_WORTH_A_POOL = 24  # items; for fewer, starting the processes costs more than it saves
_AHEAD = 32  # items for each worker, enough to keep it busy while the caller commits a batch
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def use_one_thread() -> None:
    """For a process that is one of several. On small images, the libraries' own threads cost more than they give."""
    os.environ.update(_ONE_THREAD)  # for libraries that are not loaded yet
    cv2.setNumThreads(1)
    threadpool_limits(1)


def map_in_processes(
    function: Callable[[_Item], _Result], items: Iterable[_Item], *, workers: int | None = None
) -> Iterator[_Result]:
    """The results in order, computed a bounded way ahead of the caller."""
    workers, items = workers or loky.cpu_count(), iter(items)
    first = list(islice(items, _WORTH_A_POOL))
    if workers == 1 or len(first) < _WORTH_A_POOL:
        yield from map(function, chain(first, items))
        return
    # Unlike multiprocessing, loky neither forks a threaded process nor runs the user's script again.
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD)
    try:
        running: deque[Future[_Result]] = deque()
        for item in chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) >= _AHEAD * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(kill_workers=bool(running))


def _start_worker(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    use_one_thread()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C does
    threading.Thread(target=leave_with_parent, daemon=True).start()

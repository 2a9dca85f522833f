"""Clocks and cores."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from packshot.evaluation.statistics import Latency

_TURN = 10  # items that one contender takes before the next has its turn


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    """Confine this thread, and every thread and process that it starts meanwhile. Linux only."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < count:
        raise SystemExit(f"this benchmark needs {count} cores, and has {len(allowed)}")
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


@dataclass
class Timings:
    results: list[Any] = field(default_factory=list)
    wall_seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)

    def call(self, function: Callable[..., Any], *arguments: object) -> "Timings":
        wall, cpu = time.perf_counter(), time.process_time()
        self.results.append(function(*arguments))
        self.cpu_seconds.append(time.process_time() - cpu)
        self.wall_seconds.append(time.perf_counter() - wall)
        return self

    @property
    def wall(self) -> Latency:
        return Latency.of(self.wall_seconds)

    @property
    def cpu(self) -> Latency:
        return Latency.of(self.cpu_seconds)


def race(contenders: Mapping[Any, Callable[[Any], Any]], items: Sequence[Any]) -> dict[Any, Timings]:
    """Time each contender on every item, on one core, after one call to warm up.

    They take turns, so that a slow spell of the machine falls on all of them alike.
    """
    timings = {name: Timings() for name in contenders}
    with on_cores(1):
        for function in contenders.values():
            function(items[-1])
        for start in range(0, len(items), _TURN):
            for name, function in contenders.items():
                for item in items[start : start + _TURN]:
                    timings[name].call(function, item)
    return timings

"""Ten times the request rate that a service can sustain, for recognitions and for adds. It needs Linux and no data.

The service is one that this script starts on the loopback, with one worker a stage and a backlog limit that a short
run reaches. Exits with 1 unless it sheds load, keeps its memory level and finishes what it accepted. The training
worker is given apart: its memory rises and falls with each training, and follows the catalog's size, not the rate.
"""

import argparse
import asyncio
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import numpy as np

from benchmarks.support import gauges
from benchmarks.support.tables import Table
from packshot import synthetic
from packshot_workers.client import Client
from tests.service.running import RunningService

TIMES = 10
BACKLOG = 100
PRODUCTS = 101  # whose images the adds replace, as a catalog that grew would take more memory at any rate
LEVEL = 10  # megabytes by which the other processes' memory may grow from the middle third of the run to the last
TRAINER = "training-1"
_CLIENTS = 4


def sustainable_rate(work: Callable[[int], object], seconds: float) -> float:
    """Of clients that each wait for one request to be done before they send the next."""
    started, numbers = time.monotonic(), count()

    def keep_working(_: int) -> None:
        while time.monotonic() < started + seconds:
            work(next(numbers))

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(keep_working, range(_CLIENTS)))
    return next(numbers) / (time.monotonic() - started)


async def send(service: RunningService, line: str, body: bytes) -> tuple[int, float]:
    """The status and the seconds. Without an HTTP library, whose cost at this rate would be taken from the service."""
    started = time.monotonic()
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(service.url).port)
    head = f"{line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {service.key}\r\n"
    writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    status = int((await reader.readuntil(b"\r\n\r\n")).split()[1])
    writer.close()
    return status, time.monotonic() - started


async def flood(
    service: RunningService, request: Callable[[int], tuple[str, bytes]], rate: float, seconds: int
) -> tuple[list[tuple[int, float]], list[float], float]:
    """Send on schedule, whatever comes back. Gives the replies, the memory in each second, and the rate achieved."""
    pids = [pid for role, pid in service.pids().items() if role != TRAINER]
    started, sent, memory = time.monotonic(), [], []
    for number in range(round(rate * seconds)):
        await asyncio.sleep(started + number / rate - time.monotonic())
        sent.append(asyncio.create_task(send(service, *request(number))))
        if number / rate >= len(memory):
            memory.append(sum(gauges.megabytes(pid, "RssAnon") for pid in pids))
    achieved = len(sent) / (time.monotonic() - started)
    return await asyncio.gather(*sent), memory, achieved


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="of each flood")
    seconds = parser.parse_args().seconds
    packs = synthetic.packages(16)
    images = [synthetic.jpeg(pack.draw()) for pack in packs]
    photos = [synthetic.photograph(pack.draw(), seed).jpeg() for seed, pack in enumerate(packs)]
    table = Table(
        f"{seconds} s of overload",
        *("Requests", "Sustainable, a second", "Sent, a second", "Statuses", "Median refusal, ms"),
        *("Growth in each third, MB", "Peak of the training worker", "Of any other"),
    )
    missed = []
    with (
        TemporaryDirectory() as folder,
        RunningService(Path(folder) / "store", max_backlog=BACKLOG) as service,
        gauges.capped(service),
    ):
        client = Client(service.url, service.key)
        for number in range(len(images)):
            client.add(str(number), images[number], image_id="front")

        def new_image(number: int) -> bytes:
            return images[number % 16] + str(number).encode()  # another file, so its features are extracted

        def overload(name: str, work: Callable[[int], object], request: Callable[[int], tuple[str, bytes]]) -> None:
            rate = sustainable_rate(work, seconds / 6)
            replies, memory, achieved = asyncio.run(flood(service, request, TIMES * rate, seconds))
            statuses = Counter(status for status, _ in replies)
            refusals = sorted(taken for status, taken in replies if status in (429, 503)) or [float("nan")]
            thirds = [round(max(third) - memory[0]) for third in np.array_split(memory, 3)]
            peaks = gauges.of_roles(service, "VmHWM")
            largest = round(peaks.pop(TRAINER)), round(max(peaks.values()))
            counts = ", ".join(f"{times:,} of {status}" for status, times in sorted(statuses.items()))
            refusal = round(refusals[len(refusals) // 2] * 1000, 1)
            table.row(name, round(rate), round(achieved), counts, str(refusal), ", ".join(map(str, thirds)), *largest)
            service.settle()
            shed = statuses[429] + statuses[503] and statuses.keys() <= {200, 202, 429, 503}
            if not shed or thirds[2] > thirds[1] + LEVEL or service.service.jobs.counts()["failed"]:
                missed.append(name)

        overload(
            "recognitions",
            lambda n: client.recognize(photos[n % 16]),
            lambda n: ("POST /v1/recognitions", photos[n % 16]),
        )
        overload(
            "adds",
            lambda n: client.add(str(n % PRODUCTS), new_image(-n), image_id="front"),
            lambda n: (f"PUT /v1/products/{n % PRODUCTS}/images/front", new_image(n)),
        )
    if missed:
        raise SystemExit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()

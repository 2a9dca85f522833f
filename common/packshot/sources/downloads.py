"""Images that a manifest names by URL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packshot.errors import PackshotError
from packshot.fetching import fetch
from packshot.sources.listing import Entry, Listing, Problem

_AT_ONCE = 8
_TIMEOUT_SECONDS = 120


def download(listing: Listing, folder: Path, on_each: Callable[[], None]) -> None:
    """Replace each URL of the listing by a file in `folder`, or by a problem."""
    wanted, pool = listing.urls(), ThreadPoolExecutor(_AT_ONCE)
    try:
        files = [pool.submit(_save, entry, folder / str(number)) for number, (_, _, entry) in enumerate(wanted)]
        for (product_id, image_id, entry), file in zip(wanted, files, strict=True):
            try:
                listing.images[product_id][image_id] = replace(entry, location=file.result())
            except PackshotError as error:
                del listing.images[product_id][image_id]
                listing.problems.append(Problem(entry.origin, str(error), product_id))
            on_each()
    finally:
        pool.shutdown(cancel_futures=True)


def _save(entry: Entry, path: Path) -> Path:
    path.write_bytes(fetch(str(entry.location), None, _TIMEOUT_SECONDS))
    return path

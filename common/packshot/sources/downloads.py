"""Images that a manifest names by URL."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import fsspec
import httpx

from packshot.errors import ImageError
from packshot.image_files import MAX_BYTES, within_byte_limit
from packshot.sources.listing import Listing, Problem

_AT_ONCE = 8
_TIMEOUT_SECONDS = 30


def download(listing: Listing, folder: Path, on_each: Callable[[], None]) -> None:
    """Replace each URL of the listing by a file in `folder`, or by a problem."""
    wanted = listing.urls()
    with httpx.Client(timeout=_TIMEOUT_SECONDS, follow_redirects=True) as http:
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            files = [pool.submit(_save, http, str(item[2].location), folder / str(n)) for n, item in enumerate(wanted)]
            for (product_id, image_id, entry), file in zip(wanted, files, strict=True):
                try:
                    listing.images[product_id][image_id] = replace(entry, location=file.result())
                except ImageError as error:
                    del listing.images[product_id][image_id]
                    listing.problems.append(Problem(entry.origin, str(error), product_id))
                on_each()
        finally:
            pool.shutdown(cancel_futures=True)


def _save(http: httpx.Client, url: str, path: Path) -> Path:
    try:
        data = _read_http(http, url) if url.lower().startswith(("http:", "https:")) else _read_object(url)
    except Exception as error:  # each storage library has errors of its own
        raise ImageError(f"cannot download {url}: {error}") from error
    path.write_bytes(within_byte_limit(data))
    return path


def _read_http(http: httpx.Client, url: str) -> bytes:
    data = bytearray()
    with http.stream("GET", url) as response:
        if response.is_error:
            raise ImageError(f"the server answered {response.status_code} {response.reason_phrase}")
        for chunk in response.iter_bytes():
            data += chunk
            if len(data) > MAX_BYTES:
                break
    return bytes(data)


def _read_object(url: str) -> bytes:
    with fsspec.open(url, "rb") as file:
        return bytes(file.read(MAX_BYTES + 1))

"""Images by URL. A service takes them only from the sources that its operator has listed."""

from collections.abc import Sequence
from pathlib import Path
from time import monotonic
from urllib.parse import unquote

import fsspec
import httpx

from packshot.errors import InvalidInput, PackshotError
from packshot.image_files import MAX_BYTES, within_byte_limit

MAX_REDIRECTS = 5


class FetchError(PackshotError):
    """A listed source did not deliver. It may do so on another attempt."""


def fetch(address: str, sources: Sequence[str] | None, timeout: float) -> bytes:
    """`sources` are the URL prefixes that are allowed. None allows any, for a user's own manifest."""
    url = _listed(address, sources)
    try:
        if url.scheme == "file":
            return _read_file(Path(url.path))
        if url.scheme == "s3":
            return _read_s3(url, timeout)
        if url.scheme == "gs":
            return within_byte_limit(fsspec.filesystem("gs").cat_file(url.host + url.path, 0, MAX_BYTES + 1))
        return _download(url, sources, timeout)
    except PackshotError:
        raise
    except Exception as error:  # each backend has types of its own
        raise FetchError(f"cannot fetch {_shown(url)}: {type(error).__name__}: {error}") from error


def _listed(address: str, sources: Sequence[str] | None) -> httpx.URL:
    try:
        url = httpx.URL(address)
        if sources is None or any(_lies_under(url, httpx.URL(source)) for source in sources):
            return url
    except (httpx.InvalidURL, ValueError, OSError):
        raise InvalidInput("the image's URL is not a valid URL") from None
    raise InvalidInput(f"{_shown(url)} is not under any source in PACKSHOT_IMAGE_SOURCES")


def _lies_under(url: httpx.URL, source: httpx.URL) -> bool:
    if (url.scheme, url.raw_host, url.port) != (source.scheme, source.raw_host, source.port):
        return False
    if url.scheme == "file":
        return Path(url.path).resolve().is_relative_to(Path(source.path).resolve())  # links are followed first
    # Some servers decode a path twice, read a backslash as a slash, or drop what follows a semicolon.
    segments = unquote(url.path).replace("\\", "/").split("/")
    climbs = any(segment.partition(";")[0] == ".." for segment in segments)
    return not climbs and f"{url.path}/".startswith(f"{source.path.rstrip('/')}/")


def _download(url: httpx.URL, sources: Sequence[str] | None, timeout: float) -> bytes:
    deadline = monotonic() + timeout
    with httpx.Client(timeout=timeout, headers={"User-Agent": "packshot", "Accept-Encoding": "identity"}) as client:
        for _ in range(MAX_REDIRECTS + 1):
            with client.stream("GET", url) as response:
                if response.next_request is not None:
                    url = _listed(str(response.next_request.url), sources)
                    continue
                if response.status_code != httpx.codes.OK:
                    raise FetchError(f"{_shown(url)} answered {response.status_code} {response.reason_phrase}")
                body = bytearray()
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        break
                    if monotonic() > deadline:
                        raise FetchError(f"{_shown(url)} took longer than {timeout:g} seconds")
                return within_byte_limit(bytes(body))
    raise FetchError(f"{_shown(url)} was reached after more than {MAX_REDIRECTS} redirects")


def _read_s3(url: httpx.URL, timeout: float) -> bytes:
    limits = {"connect_timeout": timeout, "read_timeout": timeout, "retries": {"max_attempts": 0}}
    s3 = fsspec.filesystem("s3", config_kwargs=limits)
    return within_byte_limit(s3.cat_file(url.host + url.path, start=0, end=MAX_BYTES + 1, timeout=timeout))


def _read_file(path: Path) -> bytes:
    if not path.is_file():  # reading a pipe or a device might never end
        raise FetchError(f"{str(path)!r} is not a file")
    with path.open("rb") as file:
        return within_byte_limit(file.read(MAX_BYTES + 1))


def _shown(url: httpx.URL) -> str:
    """Without the password and query, where signed URLs keep their secrets."""
    return repr(f"{url.scheme}://{url.netloc.decode()}{url.path}"[:300])

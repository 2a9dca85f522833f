"""Files that live no longer than their job: its images, and their features on the way between stages."""

from contextlib import suppress
from pathlib import PurePosixPath

import fsspec

from packshot.store.originals import Originals
from packshot_workers.errors import storage_errors


class Scratch:
    """One folder a job, in the storage that all hosts share."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._files, self._root = fsspec.url_to_fs(url, use_listings_cache=False)

    def put(self, job_id: str, data: bytes) -> str:
        with storage_errors():
            return Originals(f"{self._url}/{job_id}").put(data)

    def get(self, job_id: str, key: str) -> bytes:
        with storage_errors():
            return Originals(f"{self._url}/{job_id}").get(key)

    def drop(self, job_id: str) -> None:
        with storage_errors(), suppress(FileNotFoundError):
            self._files.rm(f"{self._root}/{job_id}", recursive=True)

    def job_ids(self) -> list[str]:
        with storage_errors(), suppress(FileNotFoundError):
            return [PurePosixPath(folder).name for folder in self._files.ls(self._root, detail=False)]
        return []

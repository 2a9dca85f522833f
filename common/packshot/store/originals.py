"""The image files as they were given, named by their content, in a folder or any fsspec store."""

import hashlib
import os
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem

from packshot.errors import NotFound, StoreError
from packshot.store.files import flush, write_durably


def content_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def image_id_for(content: str) -> str:
    """The id of an image that was given none."""
    return content[:16]


class Originals:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self._files, self._root = fsspec.url_to_fs(os.fspath(url))

    def put(self, data: bytes) -> str:
        content = content_key(data)
        path = self._path(content)
        try:
            if isinstance(self._files, LocalFileSystem):
                _put_on_disk(Path(path), data)
            else:
                self._files.pipe_file(path, data)
        except OSError as error:
            raise StoreError(f"cannot keep the original image: {error}") from error
        return content

    def get(self, content: str) -> bytes:
        try:
            return bytes(self._files.cat_file(self._path(content)))
        except FileNotFoundError:
            raise NotFound(f"the original image {content} is missing") from None

    def delete(self, content: str) -> None:
        try:
            self._files.rm_file(self._path(content))
        except FileNotFoundError:
            return

    def _path(self, content: str) -> str:
        return f"{self._root}/{content[:2]}/{content}"


def _put_on_disk(path: Path, data: bytes) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        flush(path.parent.parent)
    write_durably(path, data)

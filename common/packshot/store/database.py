"""An LMDB environment that is safe to open twice, and to carry across a fork."""

import os
import shutil
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import lmdb

from packshot.errors import StoreError
from packshot.store.files import DISK_FULL, disk_errors
from packshot.store.pages import release_pages

Tables = Mapping[str, bool]
"""Each table's name, and whether a key in it holds many values of one size."""

_Value = bytes | memoryview

_MAP_SIZE = 2**40  # address space, not disk; the same in every process, so that none ever has to resize
_MAX_READERS = 1024
_LOCK_FILE_BYTES = 64 * _MAX_READERS + 4096
_LARGEST_PAGE = 2**15  # bytes, on any machine that may have made the file
_BULKY_VALUES_MAPPED = 200
_NO_ROOM = 2**20  # bytes free


class Transaction:
    """Values are views into the memory map. Copy whatever must outlive the transaction."""

    def __init__(self, raw: Any, environment: "_Environment", *, writing: bool) -> None:
        self.raw, self._tables, self._environment, self._writing = raw, environment.tables, environment, writing

    def get(self, table: str, key: bytes) -> memoryview | None:
        value: memoryview | None = self.raw.get(key, db=self._tables[table])
        return value

    def bulky(self, table: str, key: bytes) -> memoryview | None:
        """As `get`, for a table so large that the pages read from it must not stay in this process's resident size."""
        if next(self._environment.bulky_reads) % _BULKY_VALUES_MAPPED == 0:
            release_pages(self._environment.file)
        return self.get(table, key)

    def unchanging(self, table: str, keys: Iterable[bytes]) -> dict[bytes, _Value]:
        """Values of a table whose keys are never written twice. Each is aligned, and its key must exist.

        py-lmdb touches every page of a value that it gets. A value of a page or more stays at its address until it is
        deleted, so its view is kept for the next transactions that still have its key.
        """
        known, values = self._environment.views.get(table, {}), {}
        for key in keys:
            value = known.get(key) or self.get(table, key) or b""
            values[key] = value if len(value) >= _LARGEST_PAGE else bytes(value)
        if not self._writing:  # what a writer has just put is not in the map yet
            self._environment.views[table] = values
        return values

    def put(self, table: str, key: bytes, value: bytes) -> None:
        self.raw.put(key, value, db=self._tables[table])

    def delete(self, table: str, key: bytes, value: bytes = b"") -> None:
        self.raw.delete(key, value, db=self._tables[table])

    def clear(self, table: str) -> None:
        self.raw.drop(self._tables[table], delete=False)

    def cursor(self, table: str) -> Any:
        return self.raw.cursor(self._tables[table])

    def scan(self, table: str, prefix: bytes = b"", start: bytes = b"") -> Iterator[tuple[bytes, memoryview]]:
        """The rows whose keys have this prefix, in order, from `start` on."""
        cursor = self.cursor(table)
        if cursor.set_range(max(prefix, start)):
            for key, value in cursor:
                if key[: len(prefix)] != prefix:
                    return
                yield bytes(key), value

    def packed(self, table: str, keys: list[bytes], value_size: int) -> memoryview:
        """Every value of these keys, each behind its key, in one buffer of its own."""
        if not keys:
            return memoryview(b"")
        return memoryview(self.cursor(table).getmulti(keys, dupdata=True, dupfixed_bytes=value_size, keyfixed=True))

    def count(self, table: str) -> int:
        return int(self.raw.stat(self._tables[table])["entries"])

    def size(self, table: str) -> int:
        """In bytes, of the pages of a table with one value a key."""
        stat = self.raw.stat(self._tables[table])
        return int(stat["psize"] * (stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]))

    def number(self, name: str) -> int:
        """A counter in the table "meta", which starts at 0."""
        return int(bytes(self.get("meta", name.encode()) or b"0"))

    def set_number(self, name: str, value: int) -> None:
        self.put("meta", name.encode(), b"%d" % value)


@dataclass(eq=False)
class _Environment:
    """The process's one handle on a data file: LMDB's locks break if a process opens it twice."""

    raw: Any
    file: Path
    users: int = 0
    tables: dict[str, Any] = field(default_factory=dict)
    views: dict[str, dict[bytes, _Value]] = field(default_factory=dict)
    bulky_reads: Iterator[int] = field(default_factory=lambda: count(1))
    opening_tables: threading.Lock = field(default_factory=threading.Lock)


_lock = threading.RLock()
_environments: dict[tuple[int, int], _Environment] = {}  # by device and inode, as a path may come to name a new file


class Database:
    """It opens on first use, and closes when the last reference to it goes."""

    def __init__(self, path: Path, tables: Tables) -> None:
        self.path, self._layout = path, {"meta": False, **tables}
        self._opened: tuple[int, tuple[int, int]] | None = None  # in which process, and which file

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._errors_named():
            environment = self._environment()
            with environment.raw.begin(buffers=True) as raw:
                yield Transaction(raw, environment, writing=False)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All of it reaches the disk, or none."""
        with self._errors_named():
            environment = self._environment()
            environment.raw.reader_check()  # a reader that was killed would keep freed pages from being used again
            with environment.raw.begin(write=True, buffers=True) as raw:
                yield Transaction(raw, environment, writing=True)
        _note_length(self.path)

    def copy_to(self, folder: Path) -> None:
        """A consistent copy, while others read and write."""
        folder.mkdir(parents=True)
        with self._errors_named(folder):
            # Not compacted: py-lmdb 3.1 crashes when it compacts a long list of fixed-size values.
            self._environment().raw.copy(str(folder))

    def used_bytes(self) -> int:
        with self._errors_named():
            raw = self._environment().raw  # not the file's size: a generation may be deleted while it is read
        return int((raw.info()["last_pgno"] + 1) * raw.stat()["psize"])

    def _environment(self) -> _Environment:
        with _lock:
            if self._opened is None or self._opened[0] != os.getpid():
                self._opened = os.getpid(), _join(self.path)
                weakref.finalize(self, _leave, *self._opened).atexit = False  # a daemon thread may still be reading
            environment = _environments[self._opened[1]]
        with environment.opening_tables:  # this may wait for a writer, so other databases must not wait for it
            if not environment.tables:
                with environment.raw.begin(write=True) as raw:
                    tables = {
                        name: environment.raw.open_db(name.encode(), raw, dupsort=many, dupfixed=many)
                        for name, many in self._layout.items()
                    }
                environment.tables = tables
        return environment

    @contextmanager
    def _errors_named(self, folder: Path | None = None) -> Iterator[None]:
        folder = folder or self.path
        try:
            yield
        except lmdb.Error as error:
            # LMDB reports a write that only partly fitted as an input/output error.
            if folder.is_dir() and shutil.disk_usage(folder).free < _NO_ROOM:
                raise StoreError(f"cannot write to {folder}: {DISK_FULL}") from error
            raise StoreError(f"cannot use the store at {folder}: {error}") from error


def _join(folder: Path) -> tuple[int, int]:
    with disk_errors(f"open the store at {folder}"):
        least = _noted_length(folder)
        with (folder / "data.mdb").open("ab") as data:
            status = os.fstat(data.fileno())
        if status.st_size < least:
            raise StoreError(f"{folder / 'data.mdb'} has been cut short, from {least} bytes to {status.st_size}")
        key = status.st_dev, status.st_ino
        if key not in _environments:
            _reserve(folder / "lock.mdb")
            raw = lmdb.open(
                str(folder),
                map_size=_MAP_SIZE,
                max_dbs=32,
                max_readers=_MAX_READERS,
                max_spare_txns=0,
                create=False,
                lib_version=0,
            )
            raw.reader_check()
            _environments[key] = _Environment(raw, folder / "data.mdb")
        _environments[key].users += 1
    return key


def _note_length(folder: Path) -> None:
    """A data file never shrinks. One that has been cut short must not be mapped: reading it would raise SIGBUS."""
    with suppress(OSError):
        if (length := (folder / "data.mdb").stat().st_size) > _noted_length(folder):
            (folder / "length").write_bytes(length.to_bytes(8, "little"))


def _noted_length(folder: Path) -> int:
    with suppress(FileNotFoundError):
        return int.from_bytes((folder / "length").read_bytes(), "little")
    return 0


def _reserve(lock_file: Path) -> None:
    """LMDB maps this file, and a full disk would end the process with SIGBUS when it touched a page with no room."""
    if hasattr(os, "posix_fallocate"):
        with lock_file.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, _LOCK_FILE_BYTES)


def _leave(process: int, key: tuple[int, int]) -> None:
    if process == os.getpid():
        with _lock:
            _environments[key].users -= 1
            if not _environments[key].users:
                _environments.pop(key).raw.close()


def _forget_inherited_handles() -> None:
    global _lock
    _lock = threading.RLock()
    _environments.clear()  # dropped, not closed: closing would release the parent's reader slots


os.register_at_fork(after_in_child=_forget_inherited_handles)

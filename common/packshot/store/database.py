"""An LMDB environment that is safe to open twice, and to carry across a fork."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import lmdb

from packshot.errors import StoreError

Tables = Mapping[str, bool]
"""Each table's name, and whether a key in it holds many values of one size."""

_MAP_SIZE = 2**40  # address space, not disk; the same in every process, so that none ever has to resize
_MAX_READERS = 1024


class Transaction:
    """Values are views into the memory map. Copy whatever must outlive the transaction."""

    def __init__(self, raw: Any, tables: Mapping[str, Any]) -> None:
        self.raw, self._tables = raw, tables

    def get(self, table: str, key: bytes) -> memoryview | None:
        value: memoryview | None = self.raw.get(key, db=self._tables[table])
        return value

    def put(self, table: str, key: bytes, value: bytes) -> None:
        self.raw.put(key, value, db=self._tables[table])

    def delete(self, table: str, key: bytes, value: bytes = b"") -> None:
        self.raw.delete(key, value, db=self._tables[table])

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

    def number(self, name: str) -> int:
        """A counter in the table "meta", which starts at 0."""
        return int(bytes(self.get("meta", name.encode()) or b"0"))

    def set_number(self, name: str, value: int) -> None:
        self.put("meta", name.encode(), b"%d" % value)


class Database:
    """Get one with `open_database`. It closes when the last reference to it goes."""

    def __init__(self, path: Path, tables: Tables) -> None:
        self.path, self._layout = path, {"meta": False, **tables}
        self._opened: tuple[Any, dict[str, Any]] | None = None

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        with self._errors_named():
            environment, tables = self._handles()
            with environment.begin(buffers=True) as raw:
                yield Transaction(raw, tables)

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """All of it reaches the disk, or none."""
        with self._errors_named():
            environment, tables = self._handles()
            environment.reader_check()  # a reader that was killed would keep freed pages from being used again
            with environment.begin(write=True, buffers=True) as raw:
                yield Transaction(raw, tables)

    def copy_to(self, folder: Path) -> None:
        """A consistent copy without free pages, while others read and write."""
        with self._errors_named():
            self._handles()[0].copy(str(folder), compact=True)

    def used_bytes(self) -> int:
        return (self.path / "data.mdb").stat().st_size

    def _handles(self) -> tuple[Any, dict[str, Any]]:
        with _lock:
            if self._opened is None:
                environment = lmdb.open(
                    str(self.path),
                    map_size=_MAP_SIZE,
                    max_dbs=32,
                    max_readers=_MAX_READERS,
                    max_spare_txns=0,
                    readahead=False,
                    create=False,
                    lib_version=0,
                )
                environment.reader_check()
                with environment.begin(write=True) as raw:
                    tables = {
                        name: environment.open_db(name.encode(), raw, dupsort=many, dupfixed=many)
                        for name, many in self._layout.items()
                    }
                self._opened = environment, tables
            return self._opened

    @contextmanager
    def _errors_named(self) -> Iterator[None]:
        try:
            yield
        except lmdb.Error as error:
            raise StoreError(f"cannot use the store at {self.path}: {error}") from error


_lock = threading.RLock()
_databases: WeakValueDictionary[tuple[Path, int], Database] = WeakValueDictionary()


def open_database(path: Path, tables: Tables) -> Database:
    """The process's one handle on this folder: LMDB's locks break if a process opens it twice."""
    with _lock:
        # The inode tells a folder from an earlier one of the same name.
        return _databases.setdefault((path.resolve(), path.stat().st_ino), Database(path.resolve(), tables))


def _forget_inherited_handles() -> None:
    global _lock
    _lock = threading.RLock()
    for database in _databases.values():
        database._opened = None  # dropped, not closed: closing would release the parent's reader slots


os.register_at_fork(after_in_child=_forget_inherited_handles)

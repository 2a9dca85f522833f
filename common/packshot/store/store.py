"""A catalog on disk, and the one way to change it."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Self

from packshot.changes import Change
from packshot.errors import NotFound, StoreError
from packshot.matching.lookalikes import lookalikes
from packshot.products import LabelFilter, Product, Region, checked_filter, checked_id
from packshot.results import Info, Outcome
from packshot.settings import Settings
from packshot.store.database import Database, open_database
from packshot.store.descriptors import TABLES, Descriptors, ProductRecord
from packshot.store.files import flush, locked, write_durably
from packshot.store.index import Index
from packshot.store.originals import Originals
from packshot.store.snapshot import Snapshot
from packshot.store.writer import Writer
from packshot.vocabulary.vocabulary import Vocabulary

FORMAT_VERSION = 1
_PAGE = 256  # products a transaction; a caller that dawdles over a listing then holds no pages back


class Store:
    """Safe to use from many threads and processes at once. `settings` apply only if the store is new."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        settings: Settings | None = None,
        originals: str | None = None,
        create: bool = True,
    ) -> None:
        self.path = Path(path).absolute()
        self.originals = Originals(originals or self.path / "originals")
        self._database: Database | None = None
        self._index: Index | None = None
        try:
            self._check_format(create)
            (self.path / "descriptors").mkdir(exist_ok=True)
            self._database = open_database(self.path / "descriptors", TABLES)
            self._set_up(settings or Settings())
            self._recover()
        except OSError as error:
            raise StoreError(f"cannot open the store at {self.path}: {error}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database = self._index = None

    @property
    def database(self) -> Database:
        if self._database is None:
            raise StoreError(f"the store at {self.path} is closed")
        return self._database

    @contextmanager
    def descriptors(self) -> Iterator[Descriptors]:
        with self.database.read() as transaction:
            yield Descriptors(transaction)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """Both stores, with the index no newer than the descriptors, so that every image it names can be read."""
        while True:
            with self.descriptors() as descriptors:
                generation = descriptors.transaction.number("generation")
                try:
                    index = self._index_of(generation)
                except StoreError:
                    if self._counter("generation") == generation:
                        raise
                    continue  # it was swapped out just now
                with index.database.read() as transaction:
                    if transaction.number("position") <= descriptors.position:
                        yield Snapshot(descriptors, index, transaction)
                        return

    @property
    def settings(self) -> Settings:
        with self.descriptors() as descriptors:
            return descriptors.settings

    def highest_sequence(self) -> int:
        return self._counter("sequence")

    def position(self) -> int:
        """Of the newest entry in the change log."""
        return self._counter("position")

    def holds(self, product_id: str, image_id: str, content: str, region: Region | None) -> bool:
        """Whether this very image is stored, so that adding it needs no extraction."""
        with self.descriptors() as descriptors:
            record = descriptors.image_record(checked_id(product_id), checked_id(image_id, "image id"))
        return record is not None and (record.content, record.region) == (content, region)

    def product(self, product_id: str) -> Product:
        product_id = checked_id(product_id)
        with self.descriptors() as descriptors:
            if record := descriptors.product_record(product_id):
                return descriptors.product(product_id, record)
        raise NotFound(f"there is no product {product_id!r}")

    def products(self, *, after: str = "", filter: LabelFilter | None = None, search: str = "") -> Iterator[Product]:
        """In order of id. `search` looks in ids, names and label values, and ignores case."""
        wanted, text = checked_filter(filter or {}).items(), search.casefold()

        def passes(product_id: str, record: ProductRecord) -> bool:
            words = "\n".join([product_id, record.name or "", *record.labels.values()])
            return text in words.casefold() and all(record.labels.get(key) in values for key, values in wanted)

        after = after and checked_id(after)
        while True:
            with self.descriptors() as descriptors:
                records = list(islice(descriptors.product_records(after), _PAGE))
                page = [descriptors.product(*row) for row in records if passes(*row)]
            yield from page
            if len(records) < _PAGE:
                return
            after = records[-1][0]

    def info(self) -> Info:
        with self.snapshot() as snapshot:
            index, transaction = snapshot.index, snapshot.descriptors.transaction
            return Info(
                products=transaction.count("products"),
                images=transaction.count("images"),
                preset=snapshot.descriptors.settings.name,
                format_version=FORMAT_VERSION,
                generation=index.generation,
                words=index.vocabulary.tree.leaves,
                postings_bytes=index.postings_bytes(snapshot.index_transaction),
                store_bytes=self.database.used_bytes() + index.database.used_bytes(),
            )

    def apply(self, changes: Sequence[Change]) -> list[Outcome]:
        """Commit all of the changes or none. They are searchable when this returns."""
        with self._write_lock():
            with self.database.write() as transaction:
                writer = Writer(transaction)
                outcomes = [writer.apply(change) for change in changes]
            self._catch_up()
            with self.snapshot() as snapshot:
                found = [lookalikes(snapshot, outcome) for outcome in outcomes]
            self._tidy(outcomes, found)
        return [
            replace(outcome, warnings=list(others.values())) for outcome, others in zip(outcomes, found, strict=True)
        ]

    def set_settings(self, settings: Settings) -> None:
        """For images from now on, and for the next generation of the index."""
        with self.database.write() as transaction:
            transaction.put("meta", b"settings", settings.to_json().encode())

    def new_generation(self) -> Index:
        """An empty generation, numbered above every other."""
        with self._write_lock():
            folder = self._folder(max([self._counter("generation"), *self._generations()]) + 1)
            folder.mkdir(parents=True)
        return Index(folder)

    def activate(self, generation: int) -> None:
        """Bring a built generation up to date and swap it in, unless a newer one is in use."""
        if generation <= self._counter("generation"):
            return
        index = Index(self._folder(generation))
        with self.descriptors() as descriptors:
            index.catch_up(descriptors)  # the long part, before writers are held up
        flush(index.database.path)
        flush(index.database.path.parent)
        with self._write_lock():
            with self.database.write() as transaction:
                if generation <= transaction.number("generation"):
                    return
                index.catch_up(Descriptors(transaction))
                transaction.set_number("generation", generation)
            self._index = index
            for old in self._generations():
                if old < generation:  # a query that has it open reads on: the files go when the last one closes
                    shutil.rmtree(self._folder(old), ignore_errors=True)

    @contextmanager
    def own(self, *, shared: bool = False) -> Iterator[None]:
        """A service claims the store for itself, as it numbers all changes. Embedded writers share their claim."""
        with locked(self.path / "owner.lock", shared=shared, wait=False) as held:
            if not held and shared:
                raise StoreError(f"a running service owns the store at {self.path}; send changes to it, with --url")
            if not held:
                raise StoreError(f"another service or command is writing to the store at {self.path}")
            yield

    def _check_format(self, create: bool) -> None:
        """The version is a plain file, so that a store of another format is refused before anything opens it."""
        marker = self.path / "format"
        if not marker.exists():
            if not create:
                raise StoreError(f"there is no store at {self.path}; `packshot add` makes one")
            self.path.mkdir(parents=True, exist_ok=True)
            write_durably(marker, b"%d\n" % FORMAT_VERSION)
        version = marker.read_text(errors="replace").strip()
        if version != str(FORMAT_VERSION):
            raise StoreError(
                f"the store at {self.path} has format version {version[:20]}, and this packshot reads {FORMAT_VERSION}"
            )

    def _set_up(self, settings: Settings) -> None:
        if self._is_set_up():
            return
        with self._write_lock():
            if not self._is_set_up():
                self._folder(0).mkdir(parents=True, exist_ok=True)
                Index(self._folder(0)).start(settings, Vocabulary.untrained(settings.tree).to_arrays(), 0, 0)
                self.set_settings(settings)
                for folder in (self._folder(0), self._folder(0).parent, self.database.path, self.path):
                    flush(folder)

    def _is_set_up(self) -> bool:
        with self.database.read() as transaction:
            return transaction.get("meta", b"settings") is not None

    def _recover(self) -> None:
        """Finish the work of a writer that died between its two commits."""
        if self._folder(self._counter("generation")).is_dir():
            with self._write_lock(wait=False) as held:
                if held:
                    self._catch_up()

    def _catch_up(self) -> None:
        with self.snapshot() as snapshot:
            index = snapshot.index
            if snapshot.index_transaction.number("position") == snapshot.descriptors.position:
                return
        with self.descriptors() as descriptors:
            index.catch_up(descriptors)

    def _tidy(self, outcomes: list[Outcome], found: list[dict[str, str]]) -> None:
        """What can be written only once the index has the changes. Most adds need no such commit."""
        with self.descriptors() as descriptors:
            removed = any(entry.removed for _, entry in descriptors.log(descriptors.transaction.number("purged")))
            overdue = descriptors.position - descriptors.transaction.number("purged") > _PAGE
        if removed or overdue or any(found):
            with self.database.write() as transaction:
                writer = Writer(transaction)
                writer.purge()
                for outcome, others in zip(outcomes, found, strict=True):
                    if others and outcome.image_id:
                        writer.note_confusable(outcome.product_id, outcome.image_id, list(others))

    @contextmanager
    def _write_lock(self, *, wait: bool = True) -> Iterator[bool]:
        with locked(self.path / "write.lock", wait=wait) as held:
            yield held

    def _counter(self, name: str) -> int:
        with self.database.read() as transaction:
            return transaction.number(name)

    def _index_of(self, generation: int) -> Index:
        index = self._index
        if index is None or index.generation != generation:
            index = Index(self._folder(generation))
            index.load()
            self._index = index
        return index

    def _folder(self, generation: int) -> Path:
        return self.path / "index" / str(generation)

    def _generations(self) -> list[int]:
        return [int(folder.name) for folder in self.path.glob("index/[0-9]*")]

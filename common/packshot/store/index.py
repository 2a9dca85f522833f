"""One generation of the index. It is derived: all of it follows from a vocabulary and the descriptor store."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from packshot.arrays import Array, Ints
from packshot.features.compact import PREFIX, Codebooks
from packshot.features.reference import Reference
from packshot.index import histograms, signatures
from packshot.settings import Settings
from packshot.store import vectors
from packshot.store.codec import decode_array, encode_array, number_key
from packshot.store.database import Database, Transaction
from packshot.store.descriptors import Descriptors
from packshot.vocabulary.vocabulary import Vocabulary

TABLES = {
    "arrays": False,  # name -> what training learnt
    "postings": True,  # word -> image number and posting, in order of image
    "words": False,  # image number -> its words, by which its postings are found again
    **vectors.TABLES,
}
# "meta" holds "settings" and the counters "position", "trained_on" and "added".

_POSTINGS_AT_ONCE = 2_000_000  # bounds the memory of a rebuild
_ROWS_AT_ONCE = 50_000
_CODEBOOKS = PREFIX.encode()


class Index:
    def __init__(self, folder: Path) -> None:
        self.generation = int(folder.name)
        self.database = Database(folder, TABLES)
        self._codebooks: Codebooks | None = None

    @cached_property
    def settings(self) -> Settings:
        with self.database.read() as transaction:
            return Settings.from_json(bytes(transaction.get("meta", b"settings") or b""))

    @property
    def arrays(self) -> dict[str, Array]:
        """All that training learnt."""
        with self.database.read() as transaction:
            return _decoded(transaction.scan("arrays"))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        with self.database.read() as transaction:
            rows = (row for row in transaction.scan("arrays") if not row[0].startswith(_CODEBOOKS))
            arrays = _decoded(rows)
        return Vocabulary.from_arrays(arrays, self.settings.tree)

    @cached_property
    def _row(self) -> np.dtype[np.void]:
        """A key and one of its values, as they lie in LMDB."""
        posting = signatures.POSTING if self.settings.scoring == "signatures" else histograms.POSTING
        return np.dtype([("word", ">u4"), ("image", ">u4"), *posting.descr])

    def codebooks(self, transaction: Transaction) -> Codebooks:
        """Read on first use, as recognition does without them."""
        self._codebooks = self._codebooks or Codebooks.from_arrays(_decoded(transaction.scan("arrays", _CODEBOOKS)))
        return self._codebooks

    def load(self) -> None:
        """Read what never changes, ahead of any transaction that needs it."""
        _ = self.vocabulary, self._row

    def start(self, settings: Settings, arrays: Mapping[str, Array], position: int, trained_on: int) -> None:
        """Make this an empty index, which is to hold the images that the log had up to `position`."""
        arrays = {**Codebooks.fit([]).to_arrays(), **arrays}  # untrained codebooks, unless the arrays hold others
        with self.database.write() as transaction:
            transaction.put("meta", b"settings", settings.to_json().encode())
            transaction.set_number("position", position)
            transaction.set_number("trained_on", trained_on)
            for name, array in arrays.items():
                transaction.put("arrays", name.encode(), encode_array(array))

    def fill(self, images: Iterable[tuple[int, Reference]]) -> None:
        """Add images, in order of number, to a generation that is not in use yet."""
        images, more = iter(images), True
        self.load()
        while more:
            with self.database.write() as transaction:
                more = self._add(transaction, images)

    def catch_up(self, descriptors: Descriptors) -> None:
        """Replay the change log, in one commit."""
        self.load()
        with self.database.write() as transaction:
            entries = [entry for _, entry in descriptors.log(transaction.number("position"))]
            if not entries:
                return
            removed = {number for entry in entries for number in entry.removed}
            added = [number for entry in entries for number in entry.added if number not in removed]
            for number in removed:
                self._remove(transaction, number)
            images = ((number, reference) for number in added if (reference := descriptors.reference(number)))
            while self._add(transaction, images):
                pass
            transaction.set_number("added", transaction.number("added") + len(added))
            transaction.set_number("position", descriptors.position)

    def postings(self, transaction: Transaction, words: Ints) -> Array:
        """The postings of these distinct words, in their order, with the fields "word" and "image" as well."""
        keys = words.astype(">u4").view("V4").tolist()
        return np.frombuffer(transaction.packed("postings", keys, self._row.itemsize - 4), self._row)

    def postings_bytes(self, transaction: Transaction) -> int:
        """Without LMDB's page overhead, which it does not report for long lists."""
        return transaction.count("postings") * (self._row.itemsize - 4)

    def _add(self, transaction: Transaction, images: Iterable[tuple[int, Reference]]) -> bool:
        """Add images up to a bounded number of postings, and say whether some may be left."""
        scoring = signatures if self.settings.scoring == "signatures" else histograms
        batch, total, compact = [], 0, {}
        for number, reference in images:
            compact[number] = self.codebooks(transaction).describe(reference)
            words, postings = scoring.postings_of(reference, self.vocabulary)
            rows = np.empty(len(words), self._row)
            rows["word"], rows["image"] = words, number
            rows[list(postings.dtype.names or ())] = postings
            transaction.put("words", number_key(number), np.unique(words).astype(">u4").tobytes())
            batch.append(rows.tobytes())
            total += len(rows)
            if total >= _POSTINGS_AT_ONCE:
                break
        vectors.add(transaction, compact)
        # Sorted as LMDB sorts them, each list grows at its end, and its pages fill up instead of splitting in half.
        rows = np.frombuffer(bytearray().join(batch), f"S{self._row.itemsize}")
        rows.sort()
        pairs = rows.view([("key", "V4"), ("value", f"V{self._row.itemsize - 4}")])
        cursor = transaction.cursor("postings")
        for start in range(0, len(pairs), _ROWS_AT_ONCE):
            cursor.putmulti(pairs[start : start + _ROWS_AT_ONCE].tolist(), append=True)
        return total >= _POSTINGS_AT_ONCE

    def _remove(self, transaction: Transaction, number: int) -> None:
        image, cursor = number_key(number), transaction.cursor("postings")
        first = image.ljust(self._row.itemsize - 4, b"\0")
        for word in np.frombuffer(bytes(transaction.get("words", image) or b""), "V4").tolist():
            while cursor.set_range_dup(word, first) and cursor.value()[:4] == image:
                cursor.delete()
        transaction.delete("words", image)
        vectors.remove(transaction, number)


def _decoded(rows: Iterable[tuple[bytes, memoryview]]) -> dict[str, Array]:
    return {name.decode(): decode_array(value) for name, value in rows}

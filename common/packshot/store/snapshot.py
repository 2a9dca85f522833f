"""The descriptor store and the index at one moment, for one query."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from packshot.arrays import Array, Ints
from packshot.store.database import Transaction
from packshot.store.descriptors import Descriptors
from packshot.store.index import Index


@dataclass(frozen=True, slots=True)
class Snapshot:
    descriptors: Descriptors
    index: Index
    index_transaction: Transaction

    @property
    def images(self) -> int:
        """How many the index holds."""
        return self.index_transaction.count("words")

    def postings(self, words: Ints) -> Array:
        return self.index.postings(self.index_transaction, words)

    def postings_within(self, allowed: Ints | None) -> Callable[[Ints], Array]:
        """A way to fetch the postings of these images only, so that a filter acts before any ranking is cut."""

        def fetch(words: Ints) -> Array:
            postings = self.postings(words)
            return postings if allowed is None else postings.compress(np.isin(postings["image"], allowed))

        return fetch

"""The descriptor store and the index at one moment, for one query."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from packshot.arrays import Ints
from packshot.index.segments import ABSENT, Segment
from packshot.store.database import Transaction
from packshot.store.descriptors import Descriptors
from packshot.store.index import Index


@dataclass(frozen=True)
class Snapshot:
    descriptors: Descriptors
    index: Index
    index_transaction: Transaction

    @cached_property
    def segments(self) -> list[Segment]:
        return self.index.segments(self.index_transaction)

    @property
    def numbers(self) -> list[int]:
        """Of the images that the index holds."""
        return [number for segment in self.segments for number in segment.images.tolist() if number != ABSENT]

    def segments_within(self, allowed: Ints | None) -> list[Segment]:
        """With these images only, so that a filter acts before any ranking is cut."""
        if allowed is None:
            return self.segments
        kept = ((segment, np.isin(segment.images, allowed)) for segment in self.segments)
        return [segment.only(slots) for segment, slots in kept if slots.any()]

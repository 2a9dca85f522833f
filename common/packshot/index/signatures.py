"""The default scoring: Hamming signatures within each word (Jégou, Douze and Schmid, 2008).

A posting also holds its keypoint's place, so that the index alone gives correspondences for geometric checks.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from packshot.arrays import Array, Floats, Ints, kernel
from packshot.features.colour import chroma_at
from packshot.features.foreground import own_foreground
from packshot.features.reference import Reference
from packshot.features.sift import Features
from packshot.vocabulary.vocabulary import Vocabulary

BITS = 96
SPAN = 255  # postings measure an image's longer side as this long
POSTING = np.dtype(
    [
        ("signature", "<u4", BITS // 32),
        ("point", "u1", 2),
        ("angle", "u1"),
        ("size", "u1"),
        ("colour", "i1", 2),
        ("stability", "u1"),
        ("foreground", "u1"),
    ]
)
_SIZE_STEPS = 24  # to an octave
_COLOUR_STEPS = 50
_MAX_DISTANCE = 34  # bits; unrelated features of one word differ in about 48
_NEIGHBOURS = 24  # images that one feature may vote for


@dataclass(frozen=True, slots=True)
class Hits:
    """Likely correspondences, at most one for each feature of the photo and each image."""

    features: Ints  # rows in the photo's features
    images: Ints
    likeness: Floats  # 0 to 1
    postings: Array

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Array) -> "Hits":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Hits(self.features[rows], self.images[rows], self.likeness[rows], self.postings.take(rows))

    @property
    def points(self) -> Floats:
        """In the image, out of SPAN."""
        return self._column("point", 1)

    @property
    def sizes(self) -> Floats:
        return np.exp2(self._column("size", _SIZE_STEPS))

    @property
    def angles(self) -> Floats:
        return self._column("angle", 256 / math.tau)

    @property
    def colours(self) -> Floats:
        return self._column("colour", _COLOUR_STEPS)

    @property
    def stability(self) -> Floats:
        return self._column("stability", 255)

    @property
    def foreground(self) -> Floats:
        return self._column("foreground", 255)

    def _column(self, name: str, steps: float) -> Floats:
        return np.asarray(self.postings[name] * np.float32(1 / steps))


def postings_of(reference: Reference, vocabulary: Vocabulary) -> tuple[Ints, Array]:
    features = reference.features
    words, signatures = _quantised(features, vocabulary, 1)
    scale = SPAN / max(reference.shape)
    postings = np.empty(len(features), POSTING)
    postings["signature"] = signatures[:, 0]
    postings["point"] = np.clip(np.rint(features.points * scale), 0, 255)
    postings["angle"] = np.rint(features.angles * (256 / math.tau)) % 256
    postings["size"] = np.clip(np.rint(np.log2(features.sizes * scale) * _SIZE_STEPS), 0, 255)
    postings["colour"] = np.clip(np.rint(chroma_at(features.points, reference.pixels) * _COLOUR_STEPS), -127, 127)
    postings["stability"] = np.rint(features.stability * 255)
    postings["foreground"] = np.rint(own_foreground(reference, features.points) * 255)
    return words[:, 0], postings


def search(features: Features, vocabulary: Vocabulary, fetch: Callable[[Ints], Array], probes: int) -> Hits:
    """Compare each feature with the postings of its `probes` nearest words."""
    words, signatures = _quantised(features, vocabulary, probes)
    postings = fetch(np.unique(words[words >= 0]))
    listed, images = postings["word"].astype(np.int32), postings["image"].astype(np.int64)
    starts, ends = np.searchsorted(listed, words), np.searchsorted(listed, words, "right")
    rows, distances = _nearest(signatures, starts, ends, postings["signature"].copy(), images)
    seen, _ = found = np.nonzero(rows >= 0)
    rows = rows[found]
    return Hits(seen, images[rows], 1 - distances[found].astype(np.float32) * (2 / BITS), postings.take(rows))


def _quantised(features: Features, vocabulary: Vocabulary, probes: int) -> tuple[Ints, Array]:
    """Each feature's nearest words, and for each, on which side of the word's centre it lies along every axis."""
    vectors = vocabulary.projection(features.descriptors)
    words = vocabulary.tree.words(vectors, probes)
    return words, np.packbits(vectors[:, None, :] > vocabulary.tree.centres[words], axis=2).view("<u4")


@kernel
def _nearest(ours: Array, starts: Array, ends: Array, theirs: Array, images: Array) -> tuple[Array, Array]:
    """For each feature, the rows of its nearest postings, one an image, and their distances; -1 pads the rows."""
    rows = np.full((len(ours), _NEIGHBOURS), -1, np.int64)
    distances = np.full((len(ours), _NEIGHBOURS), _MAX_DISTANCE + 1, np.int64)
    for feature in range(len(ours)):
        kept, apart = rows[feature], distances[feature]
        for probe in range(ours.shape[1]):
            first, second, third = ours[feature, probe, 0], ours[feature, probe, 1], ours[feature, probe, 2]
            for row in range(starts[feature, probe], ends[feature, probe]):
                low = np.uint64(first ^ theirs[row, 0]) << np.uint64(32) | np.uint64(second ^ theirs[row, 1])
                distance = _ones(low) + _ones(np.uint64(third ^ theirs[row, 2]))
                if distance >= apart[-1]:
                    continue
                place = 0  # the entry that gives way: the same image's, or else the last
                while place < _NEIGHBOURS - 1 and kept[place] >= 0 and images[kept[place]] != images[row]:
                    place += 1
                if distance < apart[place]:
                    while place > 0 and distance < apart[place - 1]:
                        kept[place], apart[place] = kept[place - 1], apart[place - 1]
                        place -= 1
                    kept[place], apart[place] = row, distance
    return rows, distances


@kernel
def _ones(bits: np.uint64) -> np.int64:
    """The compiler turns this into the processor's population count."""
    bits = bits - ((bits >> np.uint64(1)) & np.uint64(0x5555555555555555))
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))

"""How much catalog images resemble a photo's middle as a whole, which needs no keypoint to match."""

import numpy as np

from packshot.arrays import Ints
from packshot.features.compact_cells import Cells
from packshot.features.reference import MASK_SIDE, Reference
from packshot.features.sift import Features
from packshot.matching.photo import Photo
from packshot.similar.search import scan
from packshot.store.snapshot import Snapshot

_MIDDLES = ((0.4, 0.7), (0.5, 0.5), (0.7, 0.4))  # shares of the width and the height that a product may fill
_WHOLE = np.full((MASK_SIDE, MASK_SIDE), 255, np.uint8)


def places_by_resemblance(snapshot: Snapshot, photo: Photo, features: Features, wanted: list[int]) -> Ints:
    """For each of these images, how many in the index have a compact descriptor that is nearer."""
    codebook, size = snapshot.index.codebooks(snapshot.index_transaction).default, np.array(photo.shape[::-1])
    distances = []
    for shares in _MIDDLES:
        left, top = (size * (1 - np.array(shares)) / 2).astype(int).tolist()
        pixels = photo.pixels[top : size[1] - top, left : size[0] - left]
        within = features[(np.abs(features.points - size / 2) < size * shares / 2).all(axis=1)]
        middle = Reference(within, b"", pixels.shape[:2], (0, 0, 1, 1), _WHOLE, _WHOLE, bounded=True, recipe="")
        numbers, found = scan(snapshot.index_transaction, "default", codebook.describe(middle, Cells.of(pixels)))
        distances.append(found)
    total = np.sum(distances, axis=0)
    return np.asarray(np.sort(total).searchsorted(total.take(numbers.searchsorted(wanted), mode="clip")))

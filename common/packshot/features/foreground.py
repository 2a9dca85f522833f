"""Where the product probably is, before any evidence."""

import numpy as np

from packshot.arrays import Floats
from packshot.features.reference import Reference
from packshot.features.sift import values_at

_SPREAD = 0.22  # of the Gaussian, as a share of the picture's side
_FLOOR = 0.08  # a product in a corner still counts


def centrality(points: Floats, shape: tuple[int, ...]) -> Floats:
    """1 in the middle of a picture, and nearly the floor in its corners."""
    offsets = (points[..., 0] / shape[1] - 0.5) ** 2 + (points[..., 1] / shape[0] - 0.5) ** 2
    return np.asarray(_FLOOR + (1 - _FLOOR) * np.exp(offsets / (-2 * _SPREAD**2)), np.float32)


def foreground(reference: Reference, points: Floats) -> Floats:
    """0 to 1. A packshot is product up to its edges; a photo mostly in its salient middle."""
    if reference.bounded:
        return np.asarray(values_at(points, reference.mask, reference.shape) / np.float32(255))
    salient = values_at(points, reference.saliency, reference.shape) / np.float32(255)
    return np.asarray(centrality(points, reference.shape) * (0.5 + 0.5 * salient))

"""Colour without brightness."""

import cv2
import numpy as np

from packshot.arrays import Array, Bytes, Floats
from packshot.features.sift import resized, values_at

_DARK = 24  # added to each channel, so that the noise in a shadow is not a strong colour
_LOGS = np.log(np.arange(256, dtype=np.float32) + _DARK)
_OPPONENTS = np.array([[1, -1, 0], [0.5, 0.5, -1]], np.float32)
_MAP_SIDE = 80


def chroma(pixels: Array) -> Floats:
    """Red against green and yellow against blue, as log ratios: shade cancels, and a colour cast is a constant."""
    return np.asarray(cv2.transform(cv2.LUT(pixels, _LOGS), _OPPONENTS))


def chroma_at(points: Floats, pixels: Bytes) -> Floats:
    """The colour around each point."""
    small = resized(pixels, min(1.0, _MAP_SIDE / max(pixels.shape[:2])))
    return values_at(points, cv2.blur(chroma(small), (3, 3)), pixels.shape)

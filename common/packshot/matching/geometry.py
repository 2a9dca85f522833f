"""Homographies and outlines."""

import cv2
import numpy as np

from packshot.arrays import Array, Floats

_MAX_DEPTH_RATIO = 4.0  # between the furthest and the nearest corner
_MAX_STRETCH = 5.0
_MIN_AREA = 64.0  # pixels


def projected(points: Array, homography: Array) -> Floats:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])


def corners_of(left: float, top: float, right: float, bottom: float) -> Floats:
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def jacobian(homography: Array, point: Array) -> Floats:
    """The 2x2 linear map that the homography comes to near a point."""
    mapped = homography[:, :2] @ point + homography[:, 2]
    return np.asarray((homography[:2, :2] - np.outer(mapped[:2] / mapped[2], homography[2, :2])) / mapped[2])


def is_plausible(homography: Array, corners: Floats) -> bool:
    """Whether a camera could see this box so: all in front of it, unmirrored, and not squashed flat."""
    depths = corners @ homography[2, :2] + homography[2, 2]
    if not 0 < depths.max() <= _MAX_DEPTH_RATIO * depths.min():
        return False
    linear = jacobian(homography, corners.mean(axis=0))
    gain = linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]
    unstretched = (linear**2).sum() <= (_MAX_STRETCH + 1 / _MAX_STRETCH) * gain
    return bool(unstretched and gain * area_of(corners) >= _MIN_AREA)


def area_of(outline: Array) -> float:
    return cv2.contourArea(outline.astype(np.float32))


def shared_area(first: Array, second: Array) -> float:
    """As a share of the smaller of two convex outlines."""
    common, _ = cv2.intersectConvexConvex(first.astype(np.float32), second.astype(np.float32))
    return common / max(min(area_of(first), area_of(second)), 1e-9)

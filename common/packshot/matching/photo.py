"""A photo under examination."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from packshot.arrays import Array, Floats
from packshot.features.reference import in_box
from packshot.features.sift import Features, detect, grey_of, resized
from packshot.features.views import transformed
from packshot.images import Picture

_DIM_SPREAD = 48  # grey levels of standard deviation; a duller photo is searched for fainter keypoints


@dataclass(frozen=True, slots=True)
class Look:
    """How closely to look for keypoints."""

    side: int  # of a square with as many pixels as are searched
    limit: int


class Photo:
    """Points are in the coordinates of `pixels`, however closely it is looked at."""

    def __init__(self, picture: Picture) -> None:
        self.picture, self.pixels = picture, picture.pixels
        self.shape = self.pixels.shape[:2]
        self.side = float(np.sqrt(self.shape[0] * self.shape[1]))
        self._pyramid: list[Array] = [self.pixels]

    @cached_property
    def grey(self) -> Array:
        return grey_of(self.pixels)

    def features(self, look: Look) -> Features:
        grey = resized(self.grey, min(1.0, look.side / self.side))
        contrast = 0.04 * float(np.clip(cv2.meanStdDev(grey)[1][0, 0] / _DIM_SPREAD, 0.2, 1))
        across, down = self.shape[1] / grey.shape[1], self.shape[0] / grey.shape[0]
        enlarge = np.array([[across, 0, across / 2 - 0.5], [0, down, down / 2 - 0.5]])
        return transformed(detect(grey, limit=look.limit, contrast=contrast), enlarge)

    def halved(self, times: int) -> Array:
        while len(self._pyramid) <= times:
            self._pyramid.append(cv2.pyrDown(self._pyramid[-1]))
        return self._pyramid[times]

    def in_original(self, points: Floats) -> list[tuple[float, float]]:
        return [(round(x, 1), round(y, 1)) for x, y in in_box(points, self.shape, self.picture.box).tolist()]

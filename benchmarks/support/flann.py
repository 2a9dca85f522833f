"""The peer that speed is measured against: what one writes with OpenCV alone.

RootSIFT at 640 px at most, one FLANN forest over the whole catalog, a vote, and RANSAC on the ten best images.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmarks.support.workspace import SETS, Workspace

MAX_SIDE = 640
_VOTERS = 5  # neighbours of each feature that vote, by how much nearer they are than the next one
_SHORTLIST = 10
_RATIO = 0.85
_MIN_MATCHES = 5


@dataclass(frozen=True)
class Described:
    points: np.ndarray
    vectors: np.ndarray  # RootSIFT, of length 1


def read_grey(path: Path) -> np.ndarray:
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    factor = MAX_SIDE / max(grey.shape)
    return grey if factor >= 1 else cv2.resize(grey, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


def plain_sift(grey: np.ndarray) -> tuple:
    return cv2.SIFT.create().detectAndCompute(grey, None)


def describe(path: Path) -> Described:
    keypoints, sift = plain_sift(read_grey(path))
    if not keypoints:
        return Described(np.empty((0, 2), np.float32), np.empty((0, 128), np.float32))
    return Described(cv2.KeyPoint.convert(keypoints), np.sqrt(sift / sift.sum(axis=1, keepdims=True).clip(min=1)))


def count_inliers(photo: Described, image: Described) -> int:
    """Among the mutual nearest neighbours that pass the ratio test."""
    if len(image.points) < _MIN_MATCHES:
        return 0
    cosines = photo.vectors @ image.vectors.T
    ours, theirs = np.arange(len(cosines)), cosines.argmax(axis=1)
    is_mutual = cosines.argmax(axis=0)[theirs] == ours
    nearest = 1 - cosines[ours, theirs]  # half the squared distance
    cosines[ours, theirs] = -1
    kept = is_mutual & (nearest < _RATIO**2 * (1 - cosines.max(axis=1)))
    if np.count_nonzero(kept) < _MIN_MATCHES:
        return 0
    homography, inliers = cv2.findHomography(
        image.points[theirs[kept]], photo.points[kept], cv2.USAC_FAST, 6, maxIters=500
    )
    return 0 if homography is None else np.count_nonzero(inliers)


class FlannBaseline:
    def __init__(self, workspace: Workspace, set_name: str) -> None:
        paths = sorted((workspace.data / SETS[set_name][0]).glob("*/*"))

        def extract(folder: Path) -> None:
            (folder / "features").write_bytes(pickle.dumps([describe(path) for path in paths]))

        self._products = [path.parent.name for path in paths]
        self._images = pickle.loads((workspace.built(f"flann/{set_name}", extract) / "features").read_bytes())
        self._image_of = np.concatenate([np.full(len(image.points), row) for row, image in enumerate(self._images)])
        self._vectors = np.vstack([image.vectors for image in self._images])
        self._forest = cv2.flann.Index(self._vectors, {"algorithm": 1, "trees": 4})  # 1: randomised k-d trees

    def best_product(self, path: Path) -> str | None:
        photo = describe(path)
        if len(photo.points) < _MIN_MATCHES:
            return None
        neighbours, distances = self._forest.knnSearch(photo.vectors, _VOTERS + 1, params={"checks": 32})
        margins = distances[:, -1:] - distances[:, :-1]
        votes = np.bincount(self._image_of[neighbours[:, :-1]].ravel(), margins.ravel(), len(self._images))
        shortlist = np.argsort(-votes)[:_SHORTLIST]
        return self._products[shortlist[np.argmax([count_inliers(photo, self._images[row]) for row in shortlist])]]

"""The paper's decision: the ten nearest histograms, reranked by their RANSAC inliers."""

from dataclasses import replace

import cv2
import numpy as np

from packshot import ingest
from packshot.arrays import Floats, Ints
from packshot.features.reference import Reference
from packshot.features.sift import Features, unit_vectors
from packshot.index import histograms
from packshot.matching.geometry import box_around, corners_of, is_plausible, projected
from packshot.matching.photo import Photo
from packshot.matching.verdict import Sighting, Verdict
from packshot.store.snapshot import Snapshot

SHORTLIST = 10
_RATIO = 0.8  # Lowe's
_REPROJECTION_ERROR = 5.0  # pixels
_MIN_PAIRS = 5
# The paper has no confidence. This rule of thumb makes 15 inliers an even chance, and is not calibrated.
_EVEN_INLIERS, _STEEPNESS = 15, 8


def verdicts(snapshot: Snapshot, photo: Photo, allowed: Ints | None) -> list[Verdict]:
    settings = snapshot.index.settings  # a photo is weighted just as a reference is
    weighted = ingest.weigh_by_saliency(ingest.extract(photo.pixels, None, settings.extraction), settings)
    points = (weighted.in_original(weighted.features.points) - 0.5).astype(np.float32)
    return ranked(snapshot, replace(weighted.features, points=points), allowed)


def ranked(snapshot: Snapshot, features: Features, allowed: Ints | None) -> list[Verdict]:
    distances = histograms.distances(features, snapshot.index.vocabulary, snapshot.segments_within(allowed))
    nearest = np.argsort(distances, kind="stable")[:SHORTLIST]
    distinct = features[~features.repeats]  # a repeat would fail the ratio test against its own twin
    vectors = unit_vectors(distinct.descriptors, root=False)
    best: dict[str, Sighting | None] = {}
    for number in nearest[distances[nearest] < 2].tolist():
        owner, reference = snapshot.descriptors.owner(number), snapshot.descriptors.reference(number)
        if owner and reference:
            sighting = _verified(number, reference, distinct.points, vectors)
            best[owner[0]] = max(best.get(owner[0]), sighting, key=_inliers)
    odds = {product: (_inliers(sighting) / _EVEN_INLIERS) ** _STEEPNESS for product, sighting in best.items()}
    order = sorted(best, key=lambda product: -odds[product])
    return [Verdict(product, odds[product] / (1 + sum(odds.values())), best[product]) for product in order]


def _inliers(sighting: Sighting | None) -> int:
    return 0 if sighting is None else len(sighting.points)


def _verified(number: int, reference: Reference, points: Floats, vectors: Floats) -> Sighting | None:
    distinct = np.flatnonzero(~reference.features.repeats)
    ours, theirs = _pairs(vectors, unit_vectors(reference.features.descriptors[distinct], root=False))
    if len(ours) < _MIN_PAIRS:
        return None
    source = reference.features.points[distinct[theirs]]
    homography, agree = cv2.findHomography(source, points[ours], cv2.USAC_DEFAULT, _REPROJECTION_ERROR, maxIters=1000)
    if homography is None:
        return None
    inliers = agree.ravel() > 0
    whole = corners_of(0, 0, *reference.shape[::-1]) - 0.5
    matched = box_around(source[inliers])
    box = next((box for box in (whole, matched) if is_plausible(homography, box)), None)
    if box is None:
        return None
    return Sighting(number, projected(box, homography), source[inliers], points[ours][inliers])


def _pairs(ours: Floats, theirs: Floats) -> tuple[Ints, Ints]:
    """One-to-one matches that pass the ratio test."""
    cosines, rows = ours @ theirs.T, np.arange(len(ours))
    nearest = cosines.argmax(axis=1)
    first = cosines[rows, nearest]
    cosines[rows, nearest] = -1
    passed = np.flatnonzero(1 - first < _RATIO**2 * (1 - cosines.max(axis=1)))
    passed = passed[np.argsort(-first[passed])]
    kept = passed[np.unique(nearest[passed], return_index=True)[1]]
    return kept, nearest[kept]

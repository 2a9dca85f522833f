"""Which product a photo is of."""

import numpy as np

from packshot.arrays import Ints
from packshot.features.sift import unit_vectors
from packshot.matching import published
from packshot.matching.photo import Look, Photo
from packshot.matching.shortlist import shortlist
from packshot.matching.verdict import Verdict
from packshot.store.snapshot import Snapshot


def identify(snapshot: Snapshot, photo: Photo, allowed: Ints | None) -> list[Verdict]:
    features = photo.features(Look(480, 1200))
    vectors = unit_vectors(features.descriptors, root=False)
    found = []
    for contender in shortlist(snapshot, photo, features, allowed)[:3]:
        pose = contender.poses[0]
        if reference := snapshot.descriptors.reference(pose.number):
            sighting = published._verified(pose.number, pose.image_id, reference, features.points, vectors)
            found.append((contender.product_id, (published._inliers(sighting) / 12) ** 8, sighting))
    total = 1 + float(np.sum([odds for _, odds, _ in found]))
    return sorted((Verdict(product, odds / total, seen) for product, odds, seen in found), key=lambda v: -v.confidence)

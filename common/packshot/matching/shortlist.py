"""From the index's hits to a few products, each with the poses of its best images."""

from dataclasses import dataclass

import numpy as np

from packshot.arrays import Floats, Ints
from packshot.features.colour import chroma_at
from packshot.features.foreground import centrality
from packshot.features.sift import Features
from packshot.index import signatures
from packshot.index.signatures import Hits
from packshot.matching.photo import Photo
from packshot.matching.poses import fit_poses
from packshot.store.snapshot import Snapshot

PROBES = 3
IMAGES = 48
P = {"power": 3.0, "colour": 0.45, "cfloor": 0.2, "stab": 0.5, "burst": 0.5, "fg": 1.0, "cen": 1.0, "share": 1.0}


@dataclass(frozen=True, slots=True)
class Pose:
    number: int
    image_id: str
    affine: Floats  # (2, 3) from the image, measured as its postings are, to the photo
    support: float
    points: Floats  # of the agreeing keypoints in the image


@dataclass(frozen=True, slots=True)
class Contender:
    product_id: str
    poses: list[Pose]  # best first
    votes: float  # the photo's features that any of its images has, whatever their place
    pooled: float  # those that agree with the pose of any of its images
    own: float  # its part of those, where other products' poses explain them too


def shortlist(snapshot: Snapshot, photo: Photo, features: Features, allowed: Ints | None) -> list[Contender]:
    """Most promising first."""
    hits = signatures.search(features, snapshot.index.vocabulary, snapshot.postings_within(allowed), PROBES)
    strength = hit_strength(hits, photo, features)
    weights = (
        strength * centrality(features.points, photo.shape)[hits.features] ** P["cen"] * hits.foreground ** P["fg"]
    )
    rows = hits_of_best_images(hits, strength, weights, IMAGES)
    hits, weights = hits[rows], weights[rows]
    poses = fit_poses(hits, weights, features)
    products: dict[str, list[Pose]] = {}
    product_of = np.full(len(poses.images), len(poses.images))
    places = np.searchsorted(poses.images, hits.images)
    for place in np.argsort(-poses.support).tolist():
        number = int(poses.images[place])
        if owner := snapshot.descriptors.owner(number):
            points = hits.points[(places == place) & poses.agreeing]
            pose = Pose(number, owner[1], poses.affines[place], float(poses.support[place]), points)
            products.setdefault(owner[0], []).append(pose)
            product_of[place] = list(products).index(owner[0])
    # Each feature counts once for a product, however many of the product's images have it.
    votes, pooled = np.zeros((2, len(poses.images) + 1, len(features)), np.float32)
    np.maximum.at(votes, (product_of[places], hits.features), weights)
    np.maximum.at(pooled, (product_of[places], hits.features), weights * poses.agreeing)
    votes, pooled = votes[: len(products)], pooled[: len(products)]
    own = (pooled * (pooled / np.maximum(pooled.sum(axis=0), 1e-9)) ** P["share"]).sum(axis=1)
    votes = votes * (votes / np.maximum(votes.sum(axis=0), 1e-9)) ** P["share"]
    columns = zip(products.items(), votes.sum(axis=1).tolist(), pooled.sum(axis=1).tolist(), own.tolist(), strict=True)
    contenders = [Contender(*product, *scores) for product, *scores in columns]
    return sorted(contenders, key=lambda contender: -(contender.pooled + contender.own))


def hit_strength(hits: Hits, photo: Photo, features: Features) -> Floats:
    """How likely each hit is to be the same piece of print."""
    apart = chroma_at(features.points, photo.pixels)[hits.features] - hits.colours
    alike = P["cfloor"] + (1 - P["cfloor"]) * np.exp(
        -((apart[:, 0] * 1.5) ** 2 + apart[:, 1] ** 2) / (2 * P["colour"] ** 2)
    )
    return np.asarray(hits.likeness ** P["power"] * alike * hits.stability ** P["stab"])


def hits_of_best_images(hits: Hits, strength: Floats, weights: Floats, count: int) -> Ints:
    """The rows of the hits on the images with most votes, sorted by image and then best first."""
    # Burst damping: a feature that many images have says little about any of them.
    damped = weights * (strength / np.bincount(hits.features, strength)[hits.features]) ** P["burst"]
    _, places = np.unique(hits.images, return_inverse=True)
    votes = np.bincount(places, damped)
    chosen = np.zeros(len(votes), bool)
    chosen[np.argsort(-votes)[:count]] = True
    rows = np.flatnonzero(chosen[places])
    return rows[np.lexsort((-damped[rows], places[rows]))]

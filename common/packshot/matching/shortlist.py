"""From the index's hits to a few products, each with the poses of its best images."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from packshot.arrays import Floats, Ints
from packshot.features.colour import chroma_at
from packshot.features.foreground import SHARED_SIDE, centrality, learnt_foreground
from packshot.features.sift import Features
from packshot.index import signatures
from packshot.index.signatures import SPAN, Hits
from packshot.matching.photo import Look, Photo
from packshot.matching.poses import Pose, fit_poses
from packshot.store.snapshot import Snapshot

PROBES = 3  # words for each feature
_WORDS_A_PROBE = 4000  # a finer tree parts more true matches, which more probes win back
_VOTED_IMAGES = 128  # these have their learnt foreground looked up
_POSED_IMAGES = 32  # and these get a pose
_LIKENESS_POWER = 2.5
_COLOUR_SPREAD = 0.38  # in chroma; wide, as the lighting is not known yet
_OTHER_COLOUR = 0.1  # what a hit in a quite different colour is still worth
_MEAN_CENTRALITY = 0.35
_OUTSIDE = 0.3  # of its own foreground weight, for a keypoint outside the learnt foreground


@dataclass(frozen=True, slots=True)
class Contender:
    product_id: str
    poses: list[Pose]  # best first
    pooled: float  # the weight of the photo's features that agree with the pose of any of its images
    own: float  # its part of that, where other products' poses explain those features too
    votes: float  # the same for all hits, whether or not they agree with a pose

    @property
    def promise(self) -> float:
        return self.pooled + self.own


def shortlist(snapshot: Snapshot, photo: Photo, look: Look, allowed: Ints | None) -> list[Contender]:
    """Most promising first."""
    features = photo.features(look)
    interest, images = centrality(features.points, photo.shape), _POSED_IMAGES
    if look.anywhere:  # clutter votes too, so only geometry can pick out a small product
        interest, images = np.full_like(interest, _MEAN_CENTRALITY), _VOTED_IMAGES
    hits = hits_in(snapshot, features, allowed, probes_for(snapshot, look.probes))
    return contenders_of(snapshot, features, *weighted_hits(snapshot, photo, features, hits, interest, images))


def probes_for(snapshot: Snapshot, most: int) -> int:
    return max(PROBES, min(most, len(snapshot.index.vocabulary.tree.centres) // _WORDS_A_PROBE))


def hits_in(snapshot: Snapshot, features: Features, allowed: Ints | None, probes: int = PROBES) -> Hits:
    return signatures.search(features, snapshot.index.vocabulary, snapshot.segments_within(allowed), probes)


def contenders_of(snapshot: Snapshot, features: Features, hits: Hits, weights: Floats) -> list[Contender]:
    poses, agreeing = fit_poses(hits, weights, features)
    products: dict[str, list[Pose]] = {}
    for pose in poses:
        if owner := snapshot.descriptors.owner(pose.number):
            products.setdefault(owner[0], []).append(pose)
    if not products:
        return []
    # A feature counts once for a product, however many of its images have it, and less if other products have it too.
    votes, pooled = np.zeros((2, len(products), len(features)), np.float32)
    for row, posed in enumerate(products.values()):
        for pose in posed:
            seen, weight = hits.features[pose.hits], weights[pose.hits]
            votes[row, seen] = np.maximum(votes[row, seen], weight)
            pooled[row, seen] = np.maximum(pooled[row, seen], weight * agreeing[pose.hits])
    own, votes_owned = ((each**2 / (each.sum(axis=0) + 1e-9)).sum(axis=1).tolist() for each in (pooled, votes))
    columns = zip(products.items(), pooled.sum(axis=1).tolist(), own, votes_owned, strict=True)
    return sorted((Contender(*product, *scores) for product, *scores in columns), key=lambda each: -each.promise)


def weighted_hits(
    snapshot: Snapshot, photo: Photo, features: Features, hits: Hits, interest: Floats, images: int
) -> tuple[Hits, Floats]:
    """The hits on the images with most votes, sorted by image and then best first. `interest` weighs each feature."""
    apart = chroma_at(features.points, photo.pixels)[hits.features] - hits.colours
    alike = np.exp((apart[:, 0] ** 2 + apart[:, 1] ** 2) / np.float32(-2 * _COLOUR_SPREAD**2))
    strength = hits.likeness**_LIKENESS_POWER * (_OTHER_COLOUR + alike) * np.sqrt(hits.stability)
    # Burst damping: a feature that many images have says little about any of them.
    rarity = np.sqrt(strength / np.bincount(hits.features, strength)[hits.features])
    strength *= interest[hits.features]
    rows = _of_best_images(hits.images, strength * rarity * hits.foreground, max(images, _VOTED_IMAGES))
    hits, rarity = hits[rows], rarity[rows]
    weights = strength[rows] * _foreground(snapshot, hits)
    rows = _of_best_images(hits.images, weights * rarity, images)
    rows = rows[np.argsort(hits.images[rows] - 0.5 * (weights * rarity)[rows])]  # weights are below 2
    return hits[rows], weights[rows]


def _of_best_images(images: Ints, votes: Floats, count: int) -> Ints:
    numbers, places = np.unique(images, return_inverse=True)
    chosen = np.zeros(len(numbers), bool)
    chosen[np.argsort(-np.bincount(places, votes))[:count]] = True
    return np.flatnonzero(chosen[places])


def _foreground(snapshot: Snapshot, hits: Hits) -> Floats:
    """What each hit's keypoint is worth, given what its product's images share."""
    numbers, places = np.unique(hits.images, return_inverse=True)
    masks = [grown_foreground(snapshot.descriptors.foreground(number)) for number in numbers.tolist()]
    if all(mask is _UNKNOWN for mask in masks):
        return hits.foreground + np.float32(1e-3)
    x, y = (hits.points * (SHARED_SIDE / (SPAN + 1))).astype(np.intp).T
    learnt = np.array(masks)[places, y, x]
    return np.where(learnt < 0, hits.foreground, (1 - _OUTSIDE) * learnt + _OUTSIDE * hits.foreground) + 1e-3


_UNKNOWN = np.full((SHARED_SIDE, SHARED_SIDE), -1, np.float32)


@lru_cache(maxsize=4096)
def grown_foreground(shared: bytes | None) -> Floats:
    """With a margin, for the keypoints on the product's edge."""
    mask = learnt_foreground(shared)
    return _UNKNOWN if mask is None else np.asarray(cv2.dilate(mask, np.ones((3, 3))))

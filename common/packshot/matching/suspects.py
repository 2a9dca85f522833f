"""The last resort in a large catalog, whose fine words part many true matches and whose size drowns the rest.

A wide search names a few suspects. They are then matched as a catalog of their own, under coarse words.
"""

from collections.abc import Iterable

import numpy as np

from packshot.arrays import Ints
from packshot.features.foreground import centrality
from packshot.features.sift import Features
from packshot.index import signatures
from packshot.index.segments import Segment
from packshot.matching.lookalikes import sharing_detail
from packshot.matching.photo import Photo
from packshot.matching.poses import fit_poses
from packshot.matching.resemblance import places_by_resemblance
from packshot.matching.shortlist import PROBES, Contender, contenders_of, hits_in, probes_for, weighted_hits
from packshot.store.snapshot import Snapshot

_WIDE_PROBES, _COARSE_PROBES = 48, 6
_POSED_IMAGES, _SUSPECTS, _SIBLINGS = 1024, 32, 8
_LEVELLING = 0.7  # a power of the weights; among thousands of images, chance gives one strong hit sooner than several
_ENOUGH_INLIERS = 6
_SHARED_BY_SIBLINGS = 5  # keypoints


def is_large(snapshot: Snapshot) -> bool:
    return probes_for(snapshot, _WIDE_PROBES) > PROBES


def suspects(snapshot: Snapshot, photo: Photo, features: Features, allowed: Ints | None) -> list[int]:
    hits = hits_in(snapshot, features, allowed, probes_for(snapshot, _WIDE_PROBES))
    interest = centrality(features.points, photo.shape)
    hits, weights = weighted_hits(snapshot, photo, features, hits, interest, _POSED_IMAGES)
    weights = weights**_LEVELLING
    promise = {
        pose.number: pose.support * min(len(pose.points), _ENOUGH_INLIERS) ** 0.5 + weights[pose.hits].sum() / 2
        for pose in fit_poses(hits, weights, features)[0]
    }
    if not promise:
        return []
    by_votes = sorted(promise, key=lambda number: -promise[number])
    by_resemblance = places_by_resemblance(snapshot, photo, features, by_votes)
    doubt = np.arange(1, len(by_votes) + 1) * np.sqrt(by_resemblance + 3)  # the two places, of which votes count more
    return [by_votes[row] for row in np.argsort(doubt)[:_SUSPECTS]]


def siblings(snapshot: Snapshot, number: int, allowed: Ints | None) -> list[int]:
    """The images that share most print with this one. A photo that partly fits it may be of one of them."""
    reference = snapshot.descriptors.reference(number)
    assert reference  # it has just been examined
    hits = hits_in(snapshot, reference.features, allowed)
    poses = sharing_detail(hits[hits.images != number], reference.features, _SHARED_BY_SIBLINGS)
    return [pose.number for pose in poses[:_SIBLINGS]]


def shortlist_among(snapshot: Snapshot, photo: Photo, features: Features, numbers: Iterable[int]) -> list[Contender]:
    vocabulary = snapshot.index.vocabulary.coarse()
    references = {number: each for number in sorted(set(numbers)) if (each := snapshot.descriptors.reference(number))}
    if not references:
        return []
    words, postings = zip(*(signatures.postings_of(each, vocabulary) for each in references.values()), strict=True)
    hits = signatures.search(features, vocabulary, [Segment.of(list(references), words, postings)], _COARSE_PROBES)
    interest = centrality(features.points, photo.shape)
    return contenders_of(snapshot, features, *weighted_hits(snapshot, photo, features, hits, interest, _SUSPECTS))

"""Every product in a photo, and every copy: find the places worth a look, then identify each as a photo of its own."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from packshot.arrays import Floats, Ints
from packshot.matching.geometry import area_of, projected, shared_area
from packshot.matching.identify import identify
from packshot.matching.outline import known_extent
from packshot.matching.photo import Look, Photo
from packshot.matching.poses import Pose, fit_poses
from packshot.matching.shortlist import hits_in, weighted_hits
from packshot.matching.template import template_of
from packshot.matching.verdict import Verdict
from packshot.store.snapshot import Snapshot

MAX_PLACES = 300
_LOOK = Look(1200, 12_000)
_IMAGES = 128
_MAX_COPIES = 40  # of one image
_MIN_INLIERS = 6
_MARGIN = 0.08
_SAME_PLACE = 0.6  # intersection over union
_TAKEN = 0.5  # of the smaller outline


def find_all(snapshot: Snapshot, photo: Photo, sought: Ints | None, allowed: Ints | None) -> list[list[Verdict]]:
    """The verdicts on each place where one of the `sought` images may be. No two matches lie on each other."""
    found: list[list[Verdict]] = []
    tried: list[Floats] = []
    matched: list[Floats] = []
    for place in _places(snapshot, photo, sought):
        if _lies_on(place, matched) or any(_is_same_place(place, other) for other in tried):
            continue
        tried.append(place)
        verdicts = _identify_at(snapshot, photo, place, allowed)
        if verdicts and verdicts[0].accepted and (sighting := verdicts[0].sighting):
            if _lies_on(sighting.outline, matched):
                continue
            matched.append(sighting.outline)
        found.append(verdicts)
        if len(tried) == MAX_PLACES:
            break
    return found


def _places(snapshot: Snapshot, photo: Photo, sought: Ints | None) -> Iterator[Floats]:
    """Rough outlines, best supported first. Each turn takes every image's best pose out, to show the next copy."""
    features = photo.features(_LOOK)
    hits, interest = hits_in(snapshot, features, sought), np.ones(len(features), np.float32)
    hits, weights = weighted_hits(snapshot, photo, features, hits, interest, _IMAGES)
    every: list[Pose] = []
    for _ in range(_MAX_COPIES):
        poses, agreeing = fit_poses(hits, weights, features)
        poses = [pose for pose in poses if len(pose.points) >= _MIN_INLIERS]
        every += poses
        left = ~agreeing & np.isin(hits.images, [pose.number for pose in poses])
        if not left.any():
            break
        hits, weights = hits[left], weights[left]
    for pose in sorted(every, key=lambda pose: -pose.support):
        if reference := snapshot.descriptors.reference(pose.number):
            template = template_of(reference, snapshot.descriptors.foreground(pose.number))
            yield projected(known_extent(template), pose.on(reference.shape)[0])


def _identify_at(snapshot: Snapshot, photo: Photo, place: Floats, allowed: Ints | None) -> list[Verdict]:
    margin = _MARGIN * np.ptp(place, axis=0).max()
    start = np.clip(place.min(axis=0) - margin, 0, photo.shape[::-1]).astype(int)
    end = np.clip(place.max(axis=0) + margin, 0, photo.shape[::-1]).astype(int)
    if (end <= start).any():
        return []
    part = Photo(photo.pixels[start[1] : end[1], start[0] : end[0]].copy())
    verdicts = identify(snapshot, part, allowed, thorough=False)  # there may be hundreds of places
    if verdicts and (seen := verdicts[0].sighting):
        moved = replace(seen, outline=seen.outline + start, seen_at=seen.seen_at + start)
        verdicts[0] = replace(verdicts[0], sighting=moved)
    return verdicts


def _lies_on(outline: Floats, others: list[Floats]) -> bool:
    return any(shared_area(outline, other) > _TAKEN * min(area_of(outline), area_of(other)) for other in others)


def _is_same_place(first: Floats, second: Floats) -> bool:
    shared = shared_area(first, second)
    return shared > _SAME_PLACE * (area_of(first) + area_of(second) - shared)

"""The query stage: a photo to an answer."""

from dataclasses import replace

import numpy as np

from packshot import images, ingest
from packshot.arrays import Ints
from packshot.errors import NotFound
from packshot.features.sift import Features
from packshot.matching import published
from packshot.matching.identify import identify
from packshot.matching.photo import Photo
from packshot.matching.verdict import Verdict
from packshot.products import LabelFilter, checked_id
from packshot.results import Candidate, Explanation, Keypoint, Match, Recognition
from packshot.store import Store
from packshot.store.snapshot import Snapshot

MATCH_CONFIDENCE = 0.7
AMBIGUOUS_CONFIDENCE = 0.85  # that it is one of the candidates, when no one of them is a match
MAX_CANDIDATES = 5
_SIDE = 640


def recognize(
    store: Store,
    photo: images.ImageSource,
    *,
    all: bool = False,
    filter: LabelFilter | None = None,
    product: str | None = None,
) -> Recognition:
    seen = Photo(images.load(photo, _SIDE))
    with store.snapshot() as snapshot:
        verdicts = _verdicts(snapshot, seen, snapshot.descriptors.numbers_passing(filter))
        if product is not None:
            product = _existing(snapshot, product)
            verdicts = [verdict for verdict in verdicts if verdict.product_id == product]
        candidates = [Candidate(verdict.product_id, round(verdict.confidence, 4)) for verdict in verdicts]
        matches = [_match(snapshot, seen, v) for v in verdicts if v.confidence >= MATCH_CONFIDENCE and v.sighting]
    known = sum(verdict.confidence for verdict in verdicts) >= AMBIGUOUS_CONFIDENCE
    return Recognition(
        "match" if matches else "ambiguous" if known else "unknown", matches, candidates[:MAX_CANDIDATES]
    )


def explain(store: Store, photo: images.ImageSource, product_id: str) -> Explanation | None:
    """The keypoints of the product's best-fitting image, or None if none of its images fits at all."""
    seen = Photo(images.load(photo, _SIDE))
    with store.snapshot() as snapshot:
        product_id = _existing(snapshot, product_id)
        verdicts = _verdicts(snapshot, seen, np.array(snapshot.descriptors.numbers(product_id), np.int64))
        sighting = verdicts[0].sighting if verdicts else None
        reference = snapshot.descriptors.reference(sighting.number) if sighting else None
    if sighting is None or reference is None:
        return None
    features = reference.features
    seen_at = dict(zip(sighting.keypoints.tolist(), seen.in_original(sighting.seen_at), strict=True))
    rows = np.column_stack([reference.in_original(features.points), features.stability, features.saliency]).round(2)
    keypoints = [
        Keypoint((x, y), stability, saliency, seen_at.get(row))
        for row, (x, y, stability, saliency) in enumerate(rows.tolist())
        if not features.repeats[row]
    ]
    return Explanation(product_id, sighting.image_id, keypoints)


def warm_up() -> None:
    """Load the compiled kernels, so that the first photo does not wait for them."""
    from packshot.settings import Settings

    ingest.describe(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8), None, Settings())


def _verdicts(snapshot: Snapshot, photo: Photo, allowed: Ints | None) -> list[Verdict]:
    if snapshot.index.settings.scoring == "signatures":
        return identify(snapshot, photo, allowed)
    return published.verdicts(snapshot, _weighted_like_a_reference(snapshot, photo), allowed)


def _weighted_like_a_reference(snapshot: Snapshot, photo: Photo) -> Features:
    settings = snapshot.index.settings
    reference = ingest.weigh_by_saliency(ingest.extract(photo.pixels, None, settings.extraction), settings)
    return replace(reference.features, points=(reference.in_original(reference.features.points) - 0.5).astype("f4"))


def _existing(snapshot: Snapshot, product_id: str) -> str:
    product_id = checked_id(product_id)
    if not snapshot.descriptors.has_product(product_id):
        raise NotFound(f"there is no product {product_id!r}")
    return product_id


def _match(snapshot: Snapshot, photo: Photo, verdict: Verdict) -> Match:
    record, sighting = snapshot.descriptors.product_record(verdict.product_id), verdict.sighting
    assert record
    assert sighting
    return Match(
        verdict.product_id,
        record.name or verdict.product_id,
        record.labels,
        sighting.image_id,
        round(verdict.confidence, 4),
        len(sighting.keypoints),
        photo.in_original(sighting.outline),
    )

"""The query stage: a photo to an answer."""

import numpy as np

from packshot import images
from packshot.arrays import Floats, Ints
from packshot.errors import InvalidInput, NotFound
from packshot.features.reference import in_box
from packshot.matching import published
from packshot.matching.identify import identify
from packshot.matching.photo import Photo
from packshot.matching.scene import find_all
from packshot.matching.verdict import MATCH_CONFIDENCE, Sighting, Verdict
from packshot.products import LabelFilter, checked_id
from packshot.results import Candidate, Explanation, Keypoint, Match, Point, Recognition, Status
from packshot.store import Store
from packshot.store.snapshot import Snapshot
from packshot.threads import one_thread

MAX_CANDIDATES = 5  # or as many as there are products among the matches
PHOTO_SIDE = 640
_SCENE_SIDE = 2048


@one_thread()
def recognize(
    store: Store,
    photo: images.ImageSource,
    *,
    all: bool = False,
    filter: LabelFilter | None = None,
    product: str | None = None,
) -> Recognition:
    """See `Catalog.recognize`."""
    picture = images.load(photo, _SCENE_SIDE if all else PHOTO_SIDE)
    with store.snapshot() as snapshot:
        wanted = None if product is None else _existing(snapshot, product)
        allowed = snapshot.descriptors.numbers_passing(filter)
        places = _verdicts(snapshot, Photo(picture.pixels), allowed, wanted, everywhere=all)
        every = [verdict for verdicts in places for verdict in verdicts if wanted in (None, verdict.product_id)]
        every.sort(key=lambda verdict: -verdict.confidence)
        matches = [
            _match(snapshot, picture, v, v.sighting) for v in every[: None if all else 1] if v.accepted and v.sighting
        ]
    best = {} if wanted is None else {wanted: 0.0}
    for verdict in every:
        best[verdict.product_id] = max(best.get(verdict.product_id, 0), round(verdict.confidence, 4))
    count = max(MAX_CANDIDATES, len({match.product_id for match in matches}))
    ambiguous = any(_is_ambiguous(verdicts, wanted) for verdicts in places)
    status: Status = "match" if matches else "ambiguous" if ambiguous else "unknown"
    return Recognition(status, matches, [Candidate(*row) for row in best.items()][:count])


@one_thread()
def explain(store: Store, photo: images.ImageSource, product_id: str) -> Explanation | None:
    """The keypoints of the product's best-fitting image, or None if none of its images fits at all."""
    picture = images.load(photo, PHOTO_SIDE)
    with store.snapshot() as snapshot:
        descriptors, product_id = snapshot.descriptors, _existing(snapshot, product_id)
        (verdicts,) = _verdicts(snapshot, Photo(picture.pixels), np.array(descriptors.numbers(product_id), int))
        if not verdicts or (sighting := verdicts[0].sighting) is None:
            return None
        reference, image_id = descriptors.reference(sighting.number), _image_id(snapshot, sighting)
    assert reference
    features = reference.features[~reference.features.repeats]
    nearest = [np.abs(features.points - point).sum(axis=1).argmin() for point in sighting.points]  # postings round
    seen_at = dict(zip(nearest, _in_original(sighting.seen_at, picture), strict=True))
    rows = np.column_stack([reference.in_original(features.points), features.stability, features.saliency]).round(2)
    keypoints = [
        Keypoint((x, y), stable, salient, seen_at.get(row)) for row, (x, y, stable, salient) in enumerate(rows.tolist())
    ]
    return Explanation(product_id, image_id, keypoints)


def _verdicts(
    snapshot: Snapshot, photo: Photo, allowed: Ints | None, wanted: str | None = None, *, everywhere: bool = False
) -> list[list[Verdict]]:
    """For each place that was examined. A wanted product competes with the rest, or a sibling would pass for it."""
    settings = snapshot.index.settings
    if settings.scoring == "histograms":
        if everywhere:
            raise InvalidInput(f"the preset {settings.name!r} finds one product a photo; finding all needs the default")
        return [published.verdicts(snapshot, photo, allowed)]
    subject = [] if everywhere else identify(snapshot, photo, allowed)
    if not everywhere and (wanted is None or any(each.accepted and each.product_id == wanted for each in subject)):
        return [subject]
    sought = allowed if wanted is None else np.array(snapshot.descriptors.numbers(wanted), int)
    return [subject, *find_all(snapshot, photo, sought, allowed)]


def _is_ambiguous(verdicts: list[Verdict], wanted: str | None) -> bool:
    """Whether the photo shows one of the candidates and the wanted product, if there is one, is among the leaders."""
    leaders = {verdict.product_id for verdict in verdicts if 2 * verdict.confidence >= verdicts[0].confidence}
    return sum(verdict.confidence for verdict in verdicts) >= MATCH_CONFIDENCE and wanted in (None, *leaders)


def _existing(snapshot: Snapshot, product_id: str) -> str:
    product_id = checked_id(product_id)
    if not snapshot.descriptors.has_product(product_id):
        raise NotFound(f"there is no product {product_id!r}")
    return product_id


def _match(snapshot: Snapshot, picture: images.Picture, verdict: Verdict, sighting: Sighting) -> Match:
    record = snapshot.descriptors.product_record(verdict.product_id)
    assert record  # the snapshot that named it holds it
    return Match(
        verdict.product_id,
        record.name or verdict.product_id,
        record.labels,
        _image_id(snapshot, sighting),
        round(verdict.confidence, 4),
        len(sighting.points),
        _in_original(sighting.outline, picture),
    )


def _image_id(snapshot: Snapshot, sighting: Sighting) -> str:
    owner = snapshot.descriptors.owner(sighting.number)
    assert owner
    return owner[1]


def _in_original(points: Floats, picture: images.Picture) -> list[Point]:
    return [(round(x, 1), round(y, 1)) for x, y in in_box(points, picture.pixels.shape, picture.box).tolist()]

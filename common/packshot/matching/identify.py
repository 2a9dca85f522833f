"""Which product a photo is of. It starts with a glance, and looks further only while it is unsure."""

from packshot.arrays import Ints
from packshot.matching.confidence import confidences_of
from packshot.matching.examination import Examination
from packshot.matching.inquiry import Inquiry
from packshot.matching.outline import outline_of
from packshot.matching.photo import Photo
from packshot.matching.verdict import Sighting, Verdict
from packshot.store.snapshot import Snapshot

_SURE = 0.93


def identify(snapshot: Snapshot, photo: Photo, allowed: Ints | None) -> list[Verdict]:
    """Most likely first. Only the first has a sighting, as no other can be a match."""
    for known in Inquiry(snapshot, photo, allowed).rounds():
        confidences = confidences_of(known.evidence)
        if is_settled(confidences):
            break
    ranked = sorted(zip(confidences, known.contenders, known.best, strict=True), key=lambda row: -row[0])
    verdicts = [
        Verdict(contender.product_id, confidence, None if place else _sighting(snapshot, best))
        for place, (confidence, contender, best) in enumerate(ranked)
    ]
    return verdicts + [Verdict(contender.product_id, 0.0, None) for contender in known.passed_over]


def is_settled(confidences: list[float]) -> bool:
    return max(confidences, default=0) >= _SURE


def _sighting(snapshot: Snapshot, best: Examination) -> Sighting:
    anchors = best.pose.on(best.laid.template.shape)[1]
    return Sighting(best.pose.number, outline_of(best.laid, anchors), anchors, best.pose.seen_at)

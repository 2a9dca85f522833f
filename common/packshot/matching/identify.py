"""Which product a photo is of. It starts with a glance, and looks further only while it is unsure."""

from collections.abc import Iterable

from packshot.arrays import Ints
from packshot.matching.confidence import confidences_of
from packshot.matching.evidence import are_twins
from packshot.matching.examination import Examination
from packshot.matching.inquiry import Inquiry, Round
from packshot.matching.outline import outline_of
from packshot.matching.photo import Photo
from packshot.matching.suspects import is_large
from packshot.matching.verdict import MATCH_CONFIDENCE, Sighting, Verdict
from packshot.store.snapshot import Snapshot

_SURE = 0.93
_FIRM_INLIERS = 8  # with fewer, a sibling that fits better may have had none, and be missing from the shortlist


def identify(snapshot: Snapshot, photo: Photo, allowed: Ints | None, *, thorough: bool = True) -> list[Verdict]:
    """Most likely first. Only the first has a sighting, as no other can be a match."""
    inquiry = Inquiry(snapshot, photo, allowed)
    known, confidences = _until_settled(inquiry.rounds())
    if thorough and is_large(snapshot):
        if max(confidences, default=0) < MATCH_CONFIDENCE:
            known, confidences = _until_settled(inquiry.last_resorts())
        elif len((leader := known.best[confidences.index(max(confidences))].pose).points) < _FIRM_INLIERS:
            known, confidences = _until_settled(inquiry.among_siblings([leader.number]))
    best = {contender.product_id: each for contender, each in zip(known.contenders, known.best, strict=True)}
    chances = _shared_among_twins(dict(zip(best, confidences, strict=True)), best, inquiry)
    ranked = sorted(chances, key=lambda product_id: -chances[product_id])
    verdicts = [
        Verdict(product_id, chances[product_id], None if place else _sighting(best[product_id]))
        for place, product_id in enumerate(ranked)
    ]
    return verdicts + [Verdict(contender.product_id, 0.0, None) for contender in known.passed_over]


def _until_settled(rounds: Iterable[Round]) -> tuple[Round, list[float]]:
    for known in rounds:
        confidences = confidences_of(known.evidence)
        if is_settled(confidences):
            break
    return known, confidences


def _shared_among_twins(chances: dict[str, float], best: dict[str, Examination], inquiry: Inquiry) -> dict[str, float]:
    """To the model, a dead heat suggests a sibling that the catalog lacks. Twins are judged as one, and share it."""
    leader = max(chances, key=lambda product_id: chances[product_id], default=None)
    if leader is None or chances[leader] >= MATCH_CONFIDENCE:
        return chances
    twins = [leader, *(other for other in best if other != leader and are_twins(best[leader], best[other]))]
    if len(twins) == 1:
        return chances
    known = inquiry.merged(twins)
    alone = dict(zip((each.product_id for each in known.contenders), confidences_of(known.evidence), strict=True))
    share = alone.get(leader, 0) / len(twins)
    return dict.fromkeys(twins, share) | {other: alone.get(other, 0) for other in chances if other not in twins}


def is_settled(confidences: list[float]) -> bool:
    return max(confidences, default=0) >= _SURE


def _sighting(best: Examination) -> Sighting:
    anchors = best.pose.on(best.laid.template.shape)[1]
    return Sighting(best.pose.number, outline_of(best.laid, anchors), anchors, best.pose.seen_at)

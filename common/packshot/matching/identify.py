"""Which product a photo is of. It starts with a glance, and looks further only while it is unsure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from packshot.arrays import Ints
from packshot.features.reference import Reference
from packshot.matching.appearance import overlay
from packshot.matching.confidence import fitted_model
from packshot.matching.evidence import Evidence, Examination, best_of, examine, weigh
from packshot.matching.geometry import box_around, distortion, is_plausible, projected
from packshot.matching.outline import outline_of
from packshot.matching.photo import Look, Photo
from packshot.matching.poses import Pose
from packshot.matching.shortlist import Contender, shortlist
from packshot.matching.template import Template, template_of
from packshot.matching.verdict import Sighting, Verdict
from packshot.store.snapshot import Snapshot

LOOKS = (Look(184, 400), Look(300, 500, margin=0.12), Look(560, 1500))
_SURE = 0.93
_WORTH_ANOTHER_LOOK = 1.25  # times as many pixels along a side
_WELL_ALIGNED = 0.3  # share of a reference's print; more keypoints would only find the same alignment
_CENTRAL = 0.35
_MIN_INLIERS = 3
_REDUCTIONS = (1, 0.7, 0.5)
_SHARED_PLACE = 0.2  # of what a product explains
_SAME_PLACE = 0.04  # of the photo's side


@dataclass(frozen=True, slots=True)
class Breadth:
    """How much of a shortlist is examined."""

    products: int
    images: int  # of each
    promise: float  # at least this share of the leader's


_NARROW, _WIDE = Breadth(3, 1, 0.45), Breadth(5, 2, 0.15)


@dataclass(frozen=True, slots=True)
class Round:
    """What is known after one step. The three lists run in parallel."""

    contenders: list[Contender]
    best: list[Examination]
    evidence: list[Evidence]
    passed_over: list[Contender]


@dataclass(slots=True)
class Inquiry:
    snapshot: Snapshot
    photo: Photo
    allowed: Ints | None
    _examined: dict[str, list[Examination]] = field(default_factory=dict)
    _contenders: dict[str, Contender] = field(default_factory=dict)

    def rounds(self) -> Iterator[Round]:
        """Each costs more than the one before, and keeps what that found."""
        reached = 0.0
        for look in LOOKS:
            side = min(look.side, self.photo.side)
            if side < _WORTH_ANOTHER_LOOK * reached or self._has_found_the_subject():
                return
            contenders = shortlist(self.snapshot, self.photo, self.photo.features(look), self.allowed)
            self._contenders |= {contender.product_id: contender for contender in contenders}
            if not reached:
                yield self._round(contenders, _NARROW)
            yield self._round(contenders, _WIDE)
            reached = side

    def _round(self, contenders: list[Contender], breadth: Breadth) -> Round:
        for contender in contenders[: breadth.products]:
            if contender.promise >= breadth.promise * contenders[0].promise:
                for pose in contender.poses[: breadth.images]:
                    self._examine(contender.product_id, pose)
        best = {product_id: best_of(examinations) for product_id, examinations in self._examined.items()}
        bystanders = _bystanders(best)
        weighed = [self._contenders[product_id] for product_id in best if product_id not in bystanders]
        rivals = [contender for contender in contenders if contender.product_id not in bystanders]
        return Round(
            weighed,
            [best[contender.product_id] for contender in weighed],
            weigh(weighed, [self._examined[contender.product_id] for contender in weighed], rivals) if weighed else [],
            [self._contenders[product_id] for product_id in bystanders]
            + [contender for contender in contenders if contender.product_id not in best],
        )

    def _examine(self, product_id: str, pose: Pose) -> None:
        if len(pose.points) < _MIN_INLIERS or any(
            self._covers(old, pose) for old in self._examined.get(product_id, ())
        ):
            return
        reference = self.snapshot.descriptors.reference(pose.number)
        if reference is None:
            return
        rough, anchors = pose.on(reference.shape)
        if is_plausible(rough, box_around(anchors, max(reference.shape) / 8)):
            template = self._template(reference, pose.number, distortion(rough, anchors[0])[0])
            laid = overlay(template, self.photo, rough, anchors)
            self._examined.setdefault(product_id, []).append(examine(pose, laid, self.photo))

    def _template(self, reference: Reference, number: int, gain: float) -> Template:
        """No finer than the photo shows the product, as detail that the photo lacks would count against it."""
        shared = self.snapshot.descriptors.foreground(number)
        template = template_of(reference, shared)
        shown = math.sqrt(gain * template.fine.pixel_area)
        reduction = next((step for step in _REDUCTIONS if step <= shown), _REDUCTIONS[-1])
        return template if reduction == 1 else template_of(reference, shared, reduction)

    def _covers(self, old: Examination, pose: Pose) -> bool:
        """Whether the pose's keypoints already lie where this alignment puts them."""
        if old.pose is pose or old.pose.number != pose.number:
            return old.pose is pose
        predicted = projected(pose.on(old.laid.template.shape)[1], old.laid.homography)
        return bool(abs(predicted - pose.seen_at).max() < _SAME_PLACE * self.photo.side)

    def _has_found_the_subject(self) -> bool:
        every = (each.evidence for examinations in self._examined.values() for each in examinations)
        return any(row["agreement"] >= _WELL_ALIGNED and row["central"] >= _CENTRAL for row in every)


def _bystanders(best: dict[str, Examination]) -> list[str]:
    """Products that are plainly in view, but elsewhere than a more prominent one. They cast no doubt on it."""
    plain = {product_id: each for product_id, each in best.items() if each.evidence["agreement"] >= _WELL_ALIGNED}
    if not plain:
        return []
    subject = best_of(list(plain.values())).maps[0]
    return [p for p, each in plain.items() if each.maps[0] @ (subject > 0) < _SHARED_PLACE * each.maps[0].sum()]


def identify(snapshot: Snapshot, photo: Photo, allowed: Ints | None) -> list[Verdict]:
    """Most likely first. Only the first has a sighting, as no other can be a match."""
    for known in Inquiry(snapshot, photo, allowed).rounds():
        confidences = fitted_model().confidences(known.evidence)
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

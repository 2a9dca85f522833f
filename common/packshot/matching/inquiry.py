"""Gathering evidence about a photo in rounds, the cheapest first."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from packshot.arrays import Floats, Ints
from packshot.features.reference import Reference
from packshot.features.sift import Features
from packshot.matching.appearance import overlay
from packshot.matching.evidence import are_tied, weigh
from packshot.matching.examination import Evidence, Examination, best_of, examine
from packshot.matching.geometry import box_around, distortion, is_plausible, projected
from packshot.matching.photo import Look, Photo
from packshot.matching.poses import Pose
from packshot.matching.shortlist import Contender, shortlist
from packshot.matching.suspects import shortlist_among, siblings, suspects
from packshot.matching.template import template_of
from packshot.store.snapshot import Snapshot

LOOKS = (Look(184, 400), Look(300, 500, margin=0.12, probes=10), Look(560, 2200, anywhere=True))
_WORTH_ANOTHER_LOOK = 1.25  # times as many pixels along a side
_WELL_ALIGNED = 0.3  # share of a reference's print; more keypoints would only find the same alignment
_CENTRAL = 0.35
_PARTLY_ALIGNED = 0.15
_MIN_INLIERS = 3
_BEYOND_CHANCE = 6  # inliers of a suspect; the best of many thousand images has four or five by luck
_ZOOMS = (1.9, 1.4, 1, 0.7, 0.5)  # of a template; those above 1 are for reading small print in a tie
_SHARED_PLACE = 0.2  # of what a product explains
_SAME_PLACE = 0.04  # of the photo's side


@dataclass(frozen=True, slots=True)
class Breadth:
    """How much of a shortlist is examined."""

    products: int
    images: int  # of each
    promise: float  # at least this share of the leader's


_NARROW, _WIDE, _FAMILY = Breadth(3, 1, 0.45), Breadth(5, 2, 0.15), Breadth(16, 1, 0.5)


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
                break
            contenders = shortlist(self.snapshot, self.photo, look, self.allowed)
            self._contenders |= {contender.product_id: contender for contender in contenders}
            if not reached:
                self._examine_leaders(contenders, _NARROW)
                yield self._round(contenders)
            self._examine_leaders(contenders, _WIDE)
            yield self._round(contenders)
            reached = side
        yield from self._tie_break(contenders)

    def last_resorts(self) -> Iterator[Round]:
        """More rounds for a large catalog, which cost several times as much as all the others."""
        if not self._has_found_the_subject():
            yield self._round(self._try(suspects(self.snapshot, self.photo, self._central_features(), self.allowed)))
        if fitting := [each for each in self._every() if each.evidence["agreement"] >= _PARTLY_ALIGNED]:
            fitting.sort(key=lambda each: -each.explained)
            yield from self.among_siblings([each.pose.number for each in fitting])

    def among_siblings(self, numbers: list[int]) -> Iterator[Round]:
        """Try these images again, beside the siblings of the first."""
        contenders = self._try([*numbers, *siblings(self.snapshot, numbers[0], self.allowed)])
        yield self._round(contenders)
        yield from self._tie_break(contenders)

    def merged(self, product_ids: list[str]) -> Round:
        """What is known so far, as if these products were one: the first, with the votes that they had to share."""
        parts = [self._contenders.pop(product_id) for product_id in product_ids]
        own, votes = sum(part.own for part in parts), sum(part.votes for part in parts)
        self._contenders[product_ids[0]] = replace(parts[0], own=min(own, parts[0].pooled), votes=votes)
        self._examined = {product: each for product, each in self._examined.items() if product in self._contenders}
        return self._round(list(self._contenders.values()))

    def _central_features(self) -> Features:
        return Features.joined([self.photo.features(look) for look in LOOKS if not look.anywhere])

    def _try(self, numbers: list[int]) -> list[Contender]:
        contenders = shortlist_among(self.snapshot, self.photo, self._central_features(), numbers)
        self._contenders |= {contender.product_id: contender for contender in contenders}
        self._examine_leaders([each for each in contenders if len(each.poses[0].points) >= _BEYOND_CHANCE], _WIDE)
        return contenders

    def _tie_break(self, contenders: list[Contender]) -> Iterator[Round]:
        if self._tied():
            self._examine_leaders(contenders, _FAMILY)
            self._examined |= {product_id: [self._closer(best)] for product_id, best in self._tied().items()}
            yield self._round(contenders)

    def _examine_leaders(self, contenders: list[Contender], breadth: Breadth) -> None:
        for contender in contenders[: breadth.products]:
            if contender.promise >= breadth.promise * contenders[0].promise:
                for pose in contender.poses[: breadth.images]:
                    self._examine(contender.product_id, pose)

    def _round(self, contenders: list[Contender]) -> Round:
        best = self._best()
        bystanders = _bystanders(best)
        running = {product_id: each for product_id, each in self._examined.items() if product_id not in bystanders}
        weighed = [self._contenders[product_id] for product_id in running]
        rivals = [contender for contender in contenders if contender.product_id not in bystanders]
        return Round(
            weighed,
            [best[contender.product_id] for contender in weighed],
            [weigh(contender, running, rivals) for contender in weighed],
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
            self._examined.setdefault(product_id, []).append(self._examination(pose, reference, rough, finest=1))

    def _closer(self, old: Examination) -> Examination:
        reference = self.snapshot.descriptors.reference(old.pose.number)
        assert reference  # the same snapshot gave it before
        return self._examination(old.pose, reference, old.laid.homography, finest=_ZOOMS[0])

    def _examination(self, pose: Pose, reference: Reference, homography: Floats, finest: float) -> Examination:
        """No finer than the photo shows the product, as detail that the photo lacks would count against it."""
        shared, anchors = self.snapshot.descriptors.foreground(pose.number), pose.on(reference.shape)[1]
        template = template_of(reference, shared)
        shown = math.sqrt(abs(distortion(homography, anchors[0])[0]) * template.fine.pixel_area)
        zoom = next((step for step in _ZOOMS if step <= min(shown, finest)), _ZOOMS[-1])
        template = template if zoom == 1 else template_of(reference, shared, zoom)
        return examine(pose, overlay(template, self.photo, homography, anchors), self.photo)

    def _every(self) -> Iterator[Examination]:
        return chain.from_iterable(self._examined.values())

    def _best(self) -> dict[str, Examination]:
        return {product_id: best_of(examinations) for product_id, examinations in self._examined.items()}

    def _tied(self) -> dict[str, Examination]:
        """The leader and the products that fit about as well at its place, if there are any."""
        best = self._best()
        if len(best) < 2:
            return {}
        leader, bystanders = best_of(list(best.values())), _bystanders(best)
        tied = {product: each for product, each in best.items() if are_tied(leader, each) and product not in bystanders}
        return tied if len(tied) > 1 else {}

    def _covers(self, old: Examination, pose: Pose) -> bool:
        """Whether the pose's keypoints already lie where this alignment puts them."""
        if old.pose is pose or old.pose.number != pose.number:
            return old.pose is pose
        predicted = projected(pose.on(old.laid.template.shape)[1], old.laid.homography)
        return bool(abs(predicted - pose.seen_at).max() < _SAME_PLACE * self.photo.side)

    def _has_found_the_subject(self) -> bool:
        every = (each.evidence for each in self._every())
        return any(row["agreement"] >= _WELL_ALIGNED and row["central"] >= _CENTRAL for row in every)


def _bystanders(best: dict[str, Examination]) -> list[str]:
    """Products that are plainly in view, but elsewhere than a more prominent one. They cast no doubt on it."""
    plain = {product_id: each for product_id, each in best.items() if each.evidence["agreement"] >= _WELL_ALIGNED}
    if not plain:
        return []
    subject = best_of(list(plain.values())).explains
    return [p for p, each in plain.items() if each.explains @ (subject > 0) < _SHARED_PLACE * each.explains.sum()]

"""What a look at a photo concludes about one product."""

from dataclasses import dataclass

from packshot.arrays import Floats

MATCH_CONFIDENCE = 0.7  # when candidates reach it only together, the photo is ambiguous


@dataclass(frozen=True, slots=True)
class Sighting:
    """One catalog image, placed in the photo."""

    number: int
    outline: Floats  # (4, 2) in the photo
    points: Floats  # of the matched keypoints, in the reference
    seen_at: Floats  # and in the photo


@dataclass(frozen=True, slots=True)
class Verdict:
    product_id: str
    confidence: float
    sighting: Sighting | None

    @property
    def accepted(self) -> bool:
        return self.confidence >= MATCH_CONFIDENCE and self.sighting is not None

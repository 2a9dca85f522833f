"""What a look at a photo concludes about one product."""

from dataclasses import dataclass

from packshot.arrays import Floats, Ints


@dataclass(frozen=True, slots=True)
class Sighting:
    """One catalog image, placed in the photo."""

    number: int
    image_id: str
    outline: Floats  # (4, 2) in the photo
    keypoints: Ints  # the rows of the image's features that were matched
    seen_at: Floats  # and where, in the photo


@dataclass(frozen=True, slots=True)
class Verdict:
    product_id: str
    confidence: float
    sighting: Sighting | None

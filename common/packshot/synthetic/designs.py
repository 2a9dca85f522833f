"""Invented products: what their packages say, and in which colours."""

import random
from dataclasses import dataclass, replace

from PIL import Image

from packshot.synthetic.artwork import draw_artwork

_ONSETS = ("B", "Br", "D", "F", "Gr", "H", "J", "K", "L", "M", "N", "P", "Qu", "R", "S", "T", "V", "W", "Z")
_MIDDLES = ("al", "am", "ar", "el", "en", "es", "id", "il", "im", "ob", "ol", "or", "ud", "um", "yn")
_ENDINGS = ("ava", "bo", "by", "dal", "eco", "gen", "ika", "ka", "mo", "ora", "sby", "ta", "ux", "vik", "wen")
_AISLES = {
    "breakfast": ("Granola", "Muesli", "Porridge", "Flakes"),
    "dairy": ("Yoghurt", "Kefir", "Skyr", "Pudding"),
    "drinks": ("Juice", "Smoothie", "Iced Tea", "Cordial"),
    "snacks": ("Biscuits", "Wafers", "Chews", "Oat Bars"),
}
_FLAVOUR_HUES = {
    "Apricot": 0.07,
    "Blueberry": 0.64,
    "Cherry": 0.98,
    "Ginger": 0.1,
    "Juniper": 0.57,
    "Lemon": 0.14,
    "Lime": 0.26,
    "Orange": 0.05,
    "Plum": 0.79,
    "Rhubarb": 0.92,
}
_FLAVOURS = tuple(_FLAVOUR_HUES)


@dataclass(frozen=True, slots=True)
class Package:
    """One product's package. Siblings share a seed, and so all of the artwork that the other fields leave open."""

    seed: int
    brand: str
    kind: str
    aisle: str
    flavour: str
    accent: float  # the hue of the flavour panel and the fruit, 0 to 1
    edition: str = ""  # names a sibling whose words are all the same

    @property
    def name(self) -> str:
        return f"{self.brand} {self.flavour} {self.kind} {self.edition}".strip()

    @property
    def product_id(self) -> str:
        return self.name.lower().replace(" ", "-")

    @property
    def labels(self) -> dict[str, str]:
        return {"aisle": self.aisle, "brand": self.brand}

    def draw(self, height: int = 480) -> Image.Image:
        """The front of the package, filling an RGB picture."""
        return draw_artwork(self.seed, self.brand, self.kind, self.flavour, self.accent, height)

    def with_other_word(self) -> "Package":
        """A sibling that differs only in the name of its flavour."""
        return replace(self, flavour=_FLAVOURS[(_FLAVOURS.index(self.flavour) + 3) % len(_FLAVOURS)])

    def with_other_colour(self) -> "Package":
        """A sibling that differs only in its accent colour."""
        return replace(self, accent=(self.accent + 0.38) % 1, edition=f"{self.edition} Light".strip())


def package(seed: int) -> Package:
    rng = random.Random(f"package {seed}")
    aisle = rng.choice(sorted(_AISLES))
    brand = rng.choice(_ONSETS) + rng.choice(_MIDDLES) + rng.choice(_ENDINGS)
    flavour = rng.choice(_FLAVOURS)
    return Package(seed, brand, rng.choice(_AISLES[aisle]), aisle, flavour, _FLAVOUR_HUES[flavour])


def packages(count: int, seed: int = 0) -> list[Package]:
    """Unrelated packages with different ids. Lists made from different seeds share no artwork."""
    rng = random.Random(f"packages {seed}")
    found: dict[str, Package] = {}
    while len(found) < count:
        drawn = package(rng.getrandbits(48))
        found.setdefault(drawn.product_id, drawn)
    return list(found.values())

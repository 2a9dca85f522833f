"""Colours and lettering shared by the drawings."""

import colorsys
from functools import lru_cache

from PIL import ImageDraw, ImageFont

Colour = tuple[int, int, int]
Box = tuple[float, float, float, float]  # left, top, right, bottom

WHITE: Colour = (255, 255, 255)


def colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def disc(x: float, y: float, radius: float) -> Box:
    return x - radius, y - radius, x + radius, y + radius


def write(pen: ImageDraw.ImageDraw, text: str, box: Box, fill: Colour, *, bold: bool = True) -> None:
    """Write one line in the middle of a box, as large as fits."""
    left, top, right, bottom = box
    size = max(4, round(min(bottom - top, (right - left) * 100 / _font(100).getlength(text))))
    middle = ((left + right) / 2, (top + bottom) / 2)
    pen.text(middle, text, fill, _font(size), anchor="mm", stroke_width=size / 36 if bold else 0, stroke_fill=fill)


@lru_cache(maxsize=256)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)

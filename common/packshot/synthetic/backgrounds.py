"""What lies behind a product in a simulated photo."""

import random
import string

from PIL import Image, ImageDraw, ImageFilter

from packshot.synthetic.paint import colour, disc, write


def clutter(size: tuple[int, int] = (640, 480), seed: int = 0, amount: float = 1.0) -> Image.Image:
    """A table strewn with shapes and scraps of print, and no product. An amount of 0 leaves it bare."""
    rng = random.Random(f"clutter {seed}")
    width, height = size
    unit = max(size) / 640
    image = Image.new("RGB", size, colour(rng.uniform(0.05, 0.14), rng.uniform(0.1, 0.4), rng.uniform(0.55, 0.8)))
    pen = ImageDraw.Draw(image)
    for reach in sorted((rng.uniform(3, 9) ** 2 * unit for _ in range(round(70 * amount))), reverse=True):
        x, y, hue = rng.uniform(0, width), rng.uniform(0, height), rng.random()
        fill = colour(hue, rng.uniform(0.05, 0.55), rng.uniform(0.3, 0.95))
        shape = rng.choice(("plate", "tile", "stick", "note"))
        if shape == "plate":
            pen.ellipse(disc(x, y, reach * 0.7), fill, colour(hue, 0.4, 0.35), round(2 * unit))
        elif shape == "tile":
            pen.regular_polygon((x, y, reach), rng.randrange(3, 7), rng.uniform(0, 360), fill)
        elif shape == "stick":
            tip = (x + rng.uniform(-2, 2) * reach, y + rng.uniform(-2, 2) * reach)
            pen.line((x, y, *tip), fill, max(1, round(reach / 8)))
        else:
            note = (x - reach, y - reach / 3, x + reach, y + reach / 3)
            pen.rectangle(note, colour(hue, 0.15, 0.92))
            write(pen, "".join(rng.choices(string.ascii_letters + string.digits, k=6)), note, colour(hue, 0.6, 0.3))
    return image.filter(ImageFilter.GaussianBlur(0.9 * unit))

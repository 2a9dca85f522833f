"""The front of a package: a patterned ground, a logo, a picture of fruit, a flavour panel and small print."""

import math
import random

from PIL import Image, ImageDraw

from packshot.synthetic.paint import WHITE, Box, Colour, colour, disc, write

_HEIGHT = 960  # drawn large and then reduced, since Pillow's shapes are not anti-aliased
_CLAIMS = ("NEW", "BIO", "100%", "No.1", "RAW", "+20%", "ECO", "FAIR", "B12", "2 for 1")
_OPENINGS = ("Slowly made", "Picked by hand", "Packed fresh", "Gently baked", "Blended daily", "Grown wild")
_CLOSINGS = ("by the sea", "in the hills", "at sunrise", "with care", "for sharing", "up north", "on our farm")


def draw_artwork(seed: int, brand: str, kind: str, flavour: str, accent: float, height: int) -> Image.Image:
    """The flavour and the accent draw no random number, so that siblings agree everywhere else."""
    rng = random.Random(f"artwork {seed}")
    width, hue = rng.randrange(600, 761, 20), rng.random()
    ink = colour(hue + rng.choice((0, 0.08, 0.5)), 0.8, 0.3)
    image = Image.new("RGB", (width, _HEIGHT), colour(hue, rng.uniform(0.08, 0.45), 0.98))
    pen = ImageDraw.Draw(image)

    rng.choice((_rays, _waves, _confetti, _stripes))(pen, rng, width, colour(hue + 0.03, 0.55, 0.9))
    fruit_y, title_y = rng.choice(((500, 205), (385, 565)))
    _fruit(pen, rng, width * rng.uniform(0.42, 0.58), fruit_y, accent, ink)
    _logo(pen, rng, brand, (width * rng.uniform(0.05, 0.16), 35, width * rng.uniform(0.84, 0.95), 185), ink)
    write(pen, rng.choice((kind, kind.upper())), (50, title_y, width - 50, title_y + rng.uniform(85, 115)), ink)
    _badge(pen, rng, rng.choice((85, width - 85)), fruit_y + rng.uniform(-110, 90), colour(hue + 0.45, 0.75, 0.55))

    inset = rng.choice((-60, 30, 55))
    pen.rounded_rectangle(
        (inset, 690, width - inset, 820), rng.choice((8, 30, 60)), colour(accent, 0.9, 0.62), WHITE, 6
    )
    write(pen, flavour, (85, 703, width - 85, 803), WHITE)
    _small_print(pen, rng, width, ink)
    pen.rectangle((0, 0, width - 1, _HEIGHT - 1), outline=ink, width=5)
    return image.resize((max(1, round(width * height / _HEIGHT)), height), Image.Resampling.HAMMING)


def _rays(pen: ImageDraw.ImageDraw, rng: random.Random, width: int, fill: Colour) -> None:
    around, count = disc(rng.uniform(0, width), rng.uniform(300, 650), 1300), rng.randrange(9, 18)
    for ray in range(count):
        pen.pieslice(around, ray * 360 / count, (ray + 0.45) * 360 / count, fill)


def _waves(pen: ImageDraw.ImageDraw, rng: random.Random, width: int, fill: Colour) -> None:
    for level in range(0, _HEIGHT, rng.randrange(70, 120)):
        length, phase = rng.uniform(35, 80), rng.uniform(0, math.tau)
        points = [(x, level + 22 * math.sin(x / length + phase)) for x in range(-20, width + 30, 10)]
        pen.line(points, fill, rng.randrange(10, 30), joint="curve")


def _confetti(pen: ImageDraw.ImageDraw, rng: random.Random, width: int, fill: Colour) -> None:
    for _ in range(70):
        around = (rng.uniform(0, width), rng.uniform(0, _HEIGHT), rng.uniform(10, 36))
        pen.regular_polygon(around, rng.choice((3, 4, 6, 24)), rng.uniform(0, 360), fill)


def _stripes(pen: ImageDraw.ImageDraw, rng: random.Random, width: int, fill: Colour) -> None:
    lean = rng.uniform(-500, 500)
    for x in range(-500, width + 500, rng.randrange(60, 110)):
        pen.line((x, -20, x + lean, _HEIGHT + 20), fill, rng.randrange(8, 40))


def _logo(pen: ImageDraw.ImageDraw, rng: random.Random, brand: str, box: Box, ink: Colour) -> None:
    left, top, right, bottom = box
    pen.rounded_rectangle(box, rng.choice((6, 30, 75)), ink, WHITE, 6)
    x, y = left + 78, (top + bottom) / 2
    gold = colour(rng.uniform(0.08, 0.17), 0.65, 1)
    pen.polygon(_star(x, y, 56, rng.uniform(0.4, 0.75), rng.randrange(4, 10), rng.random()), gold)
    pen.regular_polygon((x, y, 17), rng.choice((3, 4, 24)), rng.uniform(0, 360), ink)
    write(
        pen, rng.choice((brand, brand.upper(), brand.lower())), (left + 148, top + 22, right - 35, bottom - 22), WHITE
    )


def _fruit(pen: ImageDraw.ImageDraw, rng: random.Random, x: float, y: float, accent: float, ink: Colour) -> None:
    pen.regular_polygon((x, y, 178), rng.choice((6, 8, 60, 60)), rng.uniform(0, 360), (255, 252, 242), ink, 5)
    for _ in range(rng.randrange(7, 12)):
        angle = rng.uniform(0, math.tau)
        _leaf(pen, rng, x + 105 * math.cos(angle), y + 65 * math.sin(angle), angle + rng.uniform(-0.5, 0.5))
    for radius in sorted((rng.uniform(20, 66) for _ in range(rng.randrange(9, 14))), reverse=True):
        across, down = x + rng.uniform(-1, 1) * (190 - radius), y + rng.uniform(-1, 1) * (150 - radius)
        hue = accent + rng.uniform(-0.03, 0.03)
        pen.ellipse(disc(across, down, radius), colour(hue, 0.9, rng.uniform(0.6, 0.9)), colour(hue, 0.9, 0.3), 4)
        if rng.random() < 0.45:
            segments, turn = rng.randrange(5, 10), rng.uniform(0, 360)
            for segment in range(segments):
                start, end = turn + segment * 360 / segments, turn + (segment + 0.8) * 360 / segments
                pen.pieslice(disc(across, down, radius * 0.78), start, end, colour(hue, 0.3, 1))
        else:
            pen.ellipse(disc(across - radius * 0.35, down - radius * 0.35, radius * 0.24), colour(hue, 0.2, 1))
            for _ in range(round(radius / 9)):
                pip = (across + rng.uniform(-0.3, 0.6) * radius, down + rng.uniform(-0.1, 0.6) * radius)
                pen.ellipse(disc(*pip, rng.uniform(3, 6)), colour(hue, 0.9, 0.25))


def _leaf(pen: ImageDraw.ImageDraw, rng: random.Random, x: float, y: float, angle: float) -> None:
    length, breadth, hue = rng.uniform(85, 135), rng.uniform(18, 34), rng.uniform(0.24, 0.38)
    direction = complex(math.cos(angle), math.sin(angle))
    edge = [complex(length * abs(step) / 10, breadth * math.sin(math.pi * step / 10)) for step in range(-10, 11)]
    points = [(x + (point * direction).real, y + (point * direction).imag) for point in edge]
    pen.polygon(points, colour(hue, 0.75, rng.uniform(0.45, 0.75)))
    pen.line([*points, (x, y)], colour(hue, 0.8, 0.25), 3)


def _badge(pen: ImageDraw.ImageDraw, rng: random.Random, x: float, y: float, fill: Colour) -> None:
    pen.polygon(_star(x, y, 72, 0.82, rng.randrange(9, 18), rng.random()), fill)
    write(pen, rng.choice(_CLAIMS), (x - 46, y - 22, x + 46, y + 22), WHITE)


def _small_print(pen: ImageDraw.ImageDraw, rng: random.Random, width: int, ink: Colour) -> None:
    pen.rectangle((0, 842, width, _HEIGHT), ink)
    code, text = rng.choice(((25, 200), (width - 185, 20)))
    write(
        pen, f"{rng.choice(_OPENINGS)} {rng.choice(_CLOSINGS)}", (text, 858, text + width - 220, 892), WHITE, bold=False
    )
    amount = f"since {rng.randrange(1850, 2020)}  |  {rng.randrange(15, 100) * 10} g"
    write(pen, amount, (text, 902, text + width - 220, 940), WHITE)
    pen.rectangle((code, 858, code + 160, 942), WHITE)
    bar = code + 10
    while bar < code + 145:
        thickness = rng.choice((2, 4, 7))
        pen.rectangle((bar, 866, bar + thickness, 934), (20, 20, 20))
        bar += thickness + rng.choice((4, 6, 9))


def _star(x: float, y: float, radius: float, waist: float, spikes: int, turn: float) -> list[tuple[float, float]]:
    corners = [(radius * (waist if step % 2 else 1), turn + step * math.pi / spikes) for step in range(2 * spikes)]
    return [(x + reach * math.cos(angle), y + reach * math.sin(angle)) for reach, angle in corners]

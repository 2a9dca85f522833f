"""Image files just inside and just past each limit. They are slow to encode, so they are kept."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image
from pillow_heif import register_heif_opener

from packshot import synthetic

PACK = synthetic.package(0)


@dataclass(frozen=True)
class Kind:
    size: tuple[int, int]  # the limit exactly
    mode: str
    format: str
    options: dict = field(default_factory=dict)


_PROGRESSIVE = {"progressive": True, "quality": 50}
KINDS = {
    "JPEG": Kind((12_500, 16_000), "RGB", "JPEG"),
    "JPEG, CMYK": Kind((12_500, 16_000), "CMYK", "JPEG"),
    "progressive JPEG": Kind((12_500, 16_000), "RGB", "JPEG", _PROGRESSIVE),
    "progressive JPEG, 4:2:2": Kind((12_000, 12_500), "RGB", "JPEG", _PROGRESSIVE | {"subsampling": 1}),
    "progressive JPEG, 4:4:4": Kind((10_000, 10_000), "RGB", "JPEG", _PROGRESSIVE | {"subsampling": 0}),
    "progressive JPEG, CMYK": Kind((7_500, 10_000), "CMYK", "JPEG", _PROGRESSIVE | {"subsampling": 0}),
    "PNG, alpha": Kind((8_000, 8_000), "RGBA", "PNG", {"compress_level": 1}),
    "PNG, 16 bits": Kind((8_000, 8_000), "I;16", "PNG", {"compress_level": 1}),
    "WebP, alpha": Kind((8_000, 8_000), "RGBA", "WEBP", {"method": 0}),
    "AVIF": Kind((8_000, 8_000), "RGB", "AVIF", {"speed": 10}),
    "HEIC": Kind((8_000, 8_000), "RGB", "HEIF", {"enc_params": {"preset": "ultrafast"}}),
    "GIF": Kind((8_000, 8_000), "L", "GIF"),
    "TIFF": Kind((8_000, 8_000), "RGB", "TIFF", {"compression": "tiff_adobe_deflate"}),
    "BMP, 1 bit": Kind((8_000, 8_000), "1", "BMP"),
}


def large_image(folder: Path, name: str, *, past: bool) -> bytes:
    """`PACK` at the limit of this kind, or two rows past it."""
    kind, path = KINDS[name], folder / f"{name.replace(':', '')}{' past' * past}"
    if not path.exists():
        register_heif_opener()
        small = PACK.draw()
        if kind.mode == "I;16":
            small = Image.fromarray(np.asarray(small.convert("L"), np.uint16) * 257)
        small = small.convert(kind.mode, dither=Image.Dither.NONE)
        if kind.mode == "RGBA":
            small.putpixel((0, 0), (0, 0, 0, 0))  # or the encoder leaves the alpha out
        large = small.resize((kind.size[0], kind.size[1] + 2 * past), Image.Resampling.NEAREST)
        folder.mkdir(parents=True, exist_ok=True)
        large.save(folder / "partial", kind.format, **kind.options)
        (folder / "partial").replace(path)
    return path.read_bytes()

"""The demo's files: drawn packages, their manifest, and photos of them."""

import csv
from dataclasses import dataclass
from pathlib import Path

from packshot import synthetic


@dataclass(frozen=True, slots=True)
class Samples:
    manifest: Path  # lists catalog/PRODUCT/front.jpg with names and labels
    photos: Path  # PRODUCT/photo.jpg
    unknown: Path  # photos of a package that the manifest lacks
    shelf: Path  # one photo of several products


def write_samples(folder: Path) -> Samples:
    """Always the same files, so writing them again changes nothing."""
    samples = Samples(folder / "catalog.csv", folder / "photos", folder / "unknown", folder / "shelf.jpg")
    *packs, stranger = synthetic.packages(6)
    packs += [packs[0].with_other_word(), packs[1].with_other_colour()]
    pictures = [pack.draw() for pack in packs]
    rows = [("product_id", "image", "name", "labels")]
    for seed, (pack, picture) in enumerate(zip(packs, pictures, strict=True)):
        image = f"catalog/{pack.product_id}/front.jpg"
        labels = ",".join(f"{key}={value}" for key, value in pack.labels.items())
        rows.append((pack.product_id, image, pack.name, labels))
        _write(folder / image, synthetic.jpeg(picture))
        photo = synthetic.photograph(picture, seed, hand=seed == 2, curve=0.5 if seed == 3 else 0)
        _write(samples.photos / pack.product_id / "photo.jpg", photo.jpeg())
    _write(samples.unknown / "photo.jpg", synthetic.photograph(stranger.draw(), len(packs)).jpeg())
    _write(samples.shelf, synthetic.shelf([pictures[index] for index in (0, 2, 2, 3, 4, 1)], rows=2).jpeg())
    with samples.manifest.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return samples


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)

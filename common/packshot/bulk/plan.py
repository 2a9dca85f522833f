"""The difference between a source and a catalog. Skipping what the catalog holds is what lets a run resume."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from packshot import images
from packshot.changes import DeleteImage, DeleteProduct, PutProduct
from packshot.errors import InvalidInput
from packshot.products import Product, Region
from packshot.results import Outcome
from packshot.sources import Entry, Listing, Problem
from packshot.store.originals import content_key

Removal = DeleteImage | DeleteProduct
_Fingerprint = tuple[str, Region | None]  # content and region: what an image's features depend on


@dataclass(frozen=True, slots=True)
class Upload:
    """An image to add or replace."""

    product_id: str
    image_id: str
    entry: Entry
    details: PutProduct | None  # goes in with the image, so that no product is left without one or without its name

    def failed(self, error: Exception) -> Problem:
        return Problem(self.entry.origin, str(error), self.product_id)


@dataclass(slots=True)
class Plan:
    uploads: list[Upload] = field(default_factory=list)
    details: list[PutProduct] = field(default_factory=list)  # those that wait for no image
    unchanged: list[Outcome] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    listed: dict[str, set[str]] = field(default_factory=dict)  # the image ids that the source accounts for

    def removals(self, held: Mapping[str, Product]) -> Iterator[Removal]:
        """What the catalog holds and the source does not. A product with a problem loses nothing."""
        troubled = {problem.product_id for problem in self.problems}
        for product_id, product in held.items():
            if product_id in troubled:
                continue
            if product_id not in self.listed:
                yield DeleteProduct(product_id)
                continue
            for image in product.images:
                if image.image_id not in self.listed[product_id]:
                    yield DeleteImage(product_id, image.image_id)


def make_plan(
    listing: Listing, held: Mapping[str, Product], *, sync: bool = False, on_each: Callable[[], None] = lambda: None
) -> Plan:
    """Compare every file with the products `held`. With `sync`, an empty labels cell clears a product's labels."""
    plan = Plan(problems=list(listing.problems))
    for product_id, details in listing.products.items():
        entries, product = listing.images[product_id], held.get(product_id)
        fingerprints = {}
        for image_id, entry in entries.items():
            try:
                fingerprints[image_id] = _fingerprint(entry)
            except InvalidInput as error:
                plan.problems.append(Problem(entry.origin, str(error), product_id))
            on_each()
        changed = _changed_details(details if sync else replace(details, labels=details.labels or None), product)
        for image_id in _images_to_write(product_id, fingerprints, product, plan):
            plan.uploads.append(Upload(product_id, image_id, entries[image_id], None if product else changed))
        if changed and (product or not entries):
            plan.details.append(changed)
    return plan


def _fingerprint(entry: Entry) -> _Fingerprint:
    data = images.read_bytes(Path(entry.location))
    size = images.check(data)
    if entry.region:
        entry.region.box(size)
    return content_key(data), entry.region


def _changed_details(details: PutProduct, product: Product | None) -> PutProduct | None:
    name, labels = (product.name, product.labels) if product else (details.product_id, {})
    return None if details.name in (None, name) and details.labels in (None, labels) else details


def _images_to_write(
    product_id: str, wanted: dict[str, _Fingerprint], product: Product | None, plan: Plan
) -> Iterator[str]:
    stored = {image.image_id: (image.content, image.region) for image in product.images} if product else {}
    # An image that is about to be replaced cannot stand in for a copy of itself.
    staying = {
        fingerprint: name for name, fingerprint in stored.items() if wanted.get(name, fingerprint) == fingerprint
    }
    listed = plan.listed[product_id] = set()
    for image_id, fingerprint in wanted.items():
        twin = staying.setdefault(fingerprint, image_id)
        kept_as = image_id if image_id in stored else twin
        listed.add(kept_as)
        if kept_as != image_id:
            plan.unchanged.append(Outcome("unchanged", product_id, twin))
        elif stored.get(image_id) == fingerprint:
            plan.unchanged.append(Outcome("unchanged", product_id, image_id))
        else:
            yield image_id

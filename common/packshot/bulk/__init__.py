"""Bring a catalog in line with its sources: plan the difference, then write it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Protocol

from packshot.bulk.plan import Plan, Removal, Upload, make_plan
from packshot.changes import DeleteImage, PutProduct
from packshot.errors import InvalidInput, NotFound
from packshot.products import Product
from packshot.results import Outcome
from packshot.sources import Listing, Problem, read_sources

if TYPE_CHECKING:
    from packshot.catalog import Catalog

__all__ = ["Destination", "DryRun", "Embedded", "Removal", "Upload", "add_sources", "held_products", "load"]

_MOST_LOOKUPS = 200  # for more products, it is quicker to page through the catalog

Progress = Callable[[str, int], Callable[[], None]]
"""Given a phase's name and its number of steps, returns what to call after each step."""


class _Readable(Protocol):
    def product(self, product_id: str) -> Product: ...

    def products(self) -> Iterator[Product]: ...


class Destination(Protocol):
    """Where a bulk load goes: a store, a service, or nowhere."""

    def upload(self, uploads: Sequence[Upload]) -> Iterator[Outcome | Problem]: ...

    def change(self, changes: Sequence[PutProduct | Removal]) -> list[Outcome]: ...


@dataclass(frozen=True)
class Embedded:
    catalog: "Catalog"

    def upload(self, uploads: Sequence[Upload]) -> Iterator[Outcome | Problem]:
        from packshot.bulk.writing import write_uploads  # a client of a service has no use for feature extraction

        return write_uploads(self.catalog, uploads)

    def change(self, changes: Sequence[PutProduct | Removal]) -> list[Outcome]:
        return self.catalog.apply(changes)


@dataclass(frozen=True)
class DryRun:
    """Says what each change would do. Damage past an image's header shows only in a real run."""

    held: Mapping[str, Product]

    def upload(self, uploads: Sequence[Upload]) -> Iterator[Outcome | Problem]:
        for upload in uploads:
            stored = self.held[upload.product_id].images if upload.product_id in self.held else ()
            replaces = any(image.image_id == upload.image_id for image in stored)
            yield Outcome("replaced" if replaces else "added", upload.product_id, upload.image_id)

    def change(self, changes: Sequence[PutProduct | Removal]) -> list[Outcome]:
        return [
            Outcome("updated" if change.product_id in self.held else "added", change.product_id)
            if isinstance(change, PutProduct)
            else Outcome("deleted", change.product_id, change.image_id if isinstance(change, DeleteImage) else None)
            for change in changes
        ]


def _silent(_phase: str, _steps: int) -> Callable[[], None]:
    return lambda: None


def add_sources(catalog: "Catalog", sources: Iterable[Path | str], *, sync: bool = False) -> list[Outcome | Problem]:
    """Add folders, files and manifests on every core. With `sync`, also remove what they no longer hold."""
    with catalog.writing():
        listing = read_sources(map(Path, sources))
        held = held_products(catalog, None if sync else listing.products)
        return list(load(listing, held, Embedded(catalog), sync=sync))


def held_products(catalog: _Readable, ids: Collection[str] | None) -> dict[str, Product]:
    """Those of the ids that the catalog has, or all of its products."""
    if ids is None or len(ids) > _MOST_LOOKUPS:
        return {each.product_id: each for each in catalog.products() if ids is None or each.product_id in ids}
    held = {}
    for product_id in ids:
        with suppress(NotFound):
            held[product_id] = catalog.product(product_id)
    return held


def load(
    listing: Listing,
    held: Mapping[str, Product],
    destination: Destination,
    *,
    sync: bool = False,
    progress: Progress = _silent,
) -> Iterator[Outcome | Problem]:
    """Write what the listing has and the products `held` lack, giving each result as it comes."""
    if sync and held and held.keys().isdisjoint(listing.products) and listing.products:
        raise InvalidInput(
            "nothing was changed: the source has no product in common with the catalog, so it is probably the wrong"
            " one. If it is right, add it once without sync, then sync"
        )
    with TemporaryDirectory(prefix="packshot-") as downloads:
        if urls := listing.urls():
            from packshot.sources.downloads import download  # slow to import, and most sources have no URL

            download(listing, Path(downloads), progress("Downloading", len(urls)))
        files = sum(map(len, listing.images.values()))
        plan = make_plan(listing, held, sync=sync, on_each=progress("Comparing", files))
        yield from plan.problems
        yield from plan.unchanged
        advance = progress("Adding", len(plan.uploads))
        for result in destination.upload(plan.uploads):
            if isinstance(result, Problem):
                plan.problems.append(result)
            advance()
            yield result
    yield from destination.change(plan.details)
    if sync:
        yield from _remove_the_rest(plan, held, destination)


def _remove_the_rest(plan: Plan, held: Mapping[str, Product], destination: Destination) -> Iterator[Outcome | Problem]:
    if vague := [problem for problem in plan.problems if problem.product_id is None]:
        yield Problem(vague[0].origin, "nothing was removed, because this might have held any product")
    elif plan.listed:
        yield from destination.change(list(plan.removals(held)))

"""The embedded front door."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Self

from packshot import recognition, training
from packshot.changes import Change, DeleteImage, DeleteProduct, PutImage, PutProduct
from packshot.errors import NotFound, StoreError
from packshot.images import ImageSource, read_bytes
from packshot.ingest import describe
from packshot.products import LabelFilter, Product, Region, check_one_image, checked_id, checked_labels, checked_name
from packshot.results import Info, Neighbour, Outcome, Recognition
from packshot.settings import Settings, settings_of
from packshot.similar import Prediction, queries
from packshot.store import Store
from packshot.store.originals import content_key, image_id_for


class Catalog:
    """Products and their images in a folder. An image is a path, bytes, a Pillow image or an RGB array."""

    def __init__(
        self, path: str | os.PathLike[str], *, preset: str | Settings | None = None, create: bool = True
    ) -> None:
        settings = None if preset is None else settings_of(preset)
        self.store = Store(path, settings=settings, create=create)
        if settings and settings.name != (built_with := self.store.settings.name):
            raise StoreError(
                f"the store at {self.store.path} has the preset {built_with!r};"
                f" `packshot train --preset {settings.name}` rebuilds it"
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.store.close()

    def add(
        self,
        product_id: str,
        *images: ImageSource,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        image_id: str | None = None,
        region: Region | None = None,
    ) -> list[Outcome]:
        """Create or update a product and add its images, all or nothing. They are searchable on return.

        Gives an outcome for each image, or the product's own if there is no image. An image is named by its content,
        unless `image_id` names it; it then replaces the image of that name.
        """
        check_one_image(image_id, len(images))
        product = PutProduct(
            checked_id(product_id),
            None if name is None else checked_name(name),
            None if labels is None else checked_labels(labels),
        )
        with self.writing():
            files = [read_bytes(image) for image in images]
            changes = [self._image_change(product.product_id, image_id, data, region) for data in files]
            for data in files:
                self.store.originals.put(data)
            outcomes = self.store.apply([product, *changes])
        return outcomes[1:] or outcomes

    def remove(self, product_id: str, image_id: str | None = None) -> Outcome:
        """Delete a product, or one of its images."""
        return self.apply([DeleteProduct(product_id) if image_id is None else DeleteImage(product_id, image_id)])[0]

    def apply(self, changes: Sequence[Change]) -> list[Outcome]:
        """Commit prepared changes together."""
        with self.writing():
            return self.store.apply(changes)

    def recognize(
        self, photo: ImageSource, *, all: bool = False, filter: LabelFilter | None = None, product: str | None = None
    ) -> Recognition:
        """The product that the photo is of. `all`: each product and copy in it. `product`: is it this one?"""
        return recognition.recognize(self.store, photo, all=all, filter=filter, product=product)

    def similar(
        self, photo: ImageSource, k: int = 10, *, descriptor: str = "default", filter: LabelFilter | None = None
    ) -> list[Neighbour]:
        """The `k` images that look most like the photo, nearest first."""
        return queries.similar(self.store, photo, k, descriptor=descriptor, filter=filter)

    def similar_to(
        self,
        product_id: str,
        image_id: str | None = None,
        k: int = 10,
        *,
        descriptor: str = "default",
        filter: LabelFilter | None = None,
    ) -> list[Neighbour]:
        """The `k` other images that look most like one of the catalog's; by default, the product's first."""
        return queries.similar_to(self.store, product_id, image_id, k, descriptor=descriptor, filter=filter)

    def predict(self, photo: ImageSource, label: str, *, descriptor: str = "default") -> Prediction:
        """The photo's likely value of a label, such as a category, learnt from the products that have it."""
        return queries.predict(self.store, photo, label, descriptor=descriptor)

    def image(self, product_id: str, image_id: str) -> bytes:
        """The original file of an image."""
        image_id = checked_id(image_id, "image id")
        for image in self.product(product_id).images:
            if image.image_id == image_id:
                return self.store.originals.get(image.content)
        raise NotFound(f"product {product_id!r} has no image {image_id!r}")

    def product(self, product_id: str) -> Product:
        return self.store.product(product_id)

    def products(self, *, after: str = "", filter: LabelFilter | None = None, search: str = "") -> Iterator[Product]:
        return self.store.products(after=after, filter=filter, search=search)

    def info(self) -> Info:
        return self.store.info()

    def train(self, preset: str | Settings | None = None) -> int:
        """Retrain now, and give the new generation. Another preset first rebuilds the features from the originals."""
        with self.store.own(shared=True):
            training.rebuild_features(self.store, self.store.settings if preset is None else settings_of(preset))
            return training.train(self.store)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Around embedded writes: refuses while a service owns the store, and retrains if they outgrew the tree."""
        with self.store.own(shared=True):
            yield
            if training.needs_training(self.store):
                training.train(self.store)

    def _image_change(self, product_id: str, image_id: str | None, data: bytes, region: Region | None) -> PutImage:
        content = content_key(data)
        if image_id is None:
            with self.store.descriptors() as descriptors:
                owners = [descriptors.owner(int(number)) for number in descriptors.numbers_with_content(content)]
            copies = (owner[1] for owner in owners if owner and owner[0] == product_id)
            image_id = next(copies, image_id_for(content))
        held = self.store.holds(product_id, image_id, content, region)
        reference = None if held else describe(data, region, self.store.settings)
        return PutImage(product_id, image_id, content, region, reference)

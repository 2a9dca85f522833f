"""Indexing: the one writer. When it reports a job done, the change is searchable."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import chain, islice
from typing import Any

from packshot import changes
from packshot.changes import Change
from packshot.results import Outcome
from packshot.store.originals import image_id_for
from packshot_workers.errors import storage_errors
from packshot_workers.jobs.orders import DeleteImage, DeleteProduct, Edit, Order, Train, UpsertProduct
from packshot_workers.jobs.records import Claim
from packshot_workers.jobs.stage import Stage
from packshot_workers.stages.worker import Done, Step, Worker
from packshot_workers.stages.writer import Writer


class Indexing(Worker):
    stage = Stage.INDEXING
    batch_size = 16  # one commit for all the jobs that wait, up to this many

    def start(self) -> None:
        self._writer = Writer(self.service)
        self._store = self._writer.store

    def tick(self) -> None:
        self._writer.tick()

    def work(self, claim: Claim) -> Step:
        return self.work_together([claim])[0]

    def work_together(self, claims: Sequence[Claim]) -> list[Step]:
        self._writer.lease.renew()
        first = claims[0].order
        if isinstance(first, Train) and first.generation is not None:  # such a job is always claimed alone
            self._store.activate(first.generation)
            self._writer.announce()
            return [Done({"generation": first.generation})]

        planned = [self._changes(claim) for claim in claims]
        ready = list(chain.from_iterable(planned))
        with self._store.adding():
            for claim, own in zip(claims, planned, strict=True):
                self._keep_originals(claim, own)
            outcomes = iter(self._store.apply(ready) if ready else ())
        self._writer.announce()
        return [
            Done(_result(claim.order, list(islice(outcomes, len(own))))) if own else Stage.WEIGHTING
            for claim, own in zip(claims, planned, strict=True)
        ]

    def _changes(self, claim: Claim) -> list[Change]:
        """What the job does to the store; nothing, as long as one of its images lacks features."""
        order, sequence = claim.order, claim.job.sequence
        assert isinstance(order, Edit)
        if isinstance(order, DeleteProduct):
            return [changes.DeleteProduct(order.product_id, sequence)]
        if isinstance(order, DeleteImage):
            return [changes.DeleteImage(order.product_id, order.image_id, sequence)]

        puts: dict[str, Change] = {}  # a list may name one picture twice
        for image in order.all_images():
            assert image.content is not None
            image_id = image.image_id or image_id_for(image.content)
            reference = self.service.scratch.features(claim.job.id, image.features)
            held = self._store.holds(order.product_id, image_id, image.content, image.region)
            image.needs_features = reference is None and not held
            puts[image_id] = changes.PutImage(
                order.product_id, image_id, image.content, image.region, reference, sequence
            )
        if any(image.needs_features for image in order.all_images()):
            return []
        if not isinstance(order, UpsertProduct):
            return list(puts.values())
        listed = None if order.images is None else tuple(puts)
        return [changes.PutProduct(order.product_id, order.name, order.labels, listed, sequence), *puts.values()]

    def _keep_originals(self, claim: Claim, planned: list[Change]) -> None:
        """Only the writer adds originals or frees them, so it cannot free one that a waiting job needs."""
        for change in planned:
            if isinstance(change, changes.PutImage) and change.reference is not None:
                data = self.service.scratch.get(claim.job.id, change.content)
                with storage_errors():
                    self._store.originals.put(data)


def _result(order: Order, outcomes: list[Outcome]) -> dict[str, Any]:
    own, *of_images = map(asdict, outcomes)
    return own | {"images": of_images} if isinstance(order, UpsertProduct) and order.images is not None else own

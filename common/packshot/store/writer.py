"""Applying changes to the descriptor store, so that the catalog ends the same in whatever order they come."""

from dataclasses import replace

from packshot.changes import Change, DeleteImage, DeleteProduct, PutImage, PutProduct
from packshot.errors import FeaturesMissing
from packshot.features.rating import rating_of
from packshot.products import checked_id, checked_labels, checked_name
from packshot.results import Outcome
from packshot.store.codec import encode_reference, number_key
from packshot.store.descriptors import (
    Descriptors,
    ImageRecord,
    LogEntry,
    ProductRecord,
    encode_record,
    image_key,
    label_key,
    position_key,
)


class Writer(Descriptors):
    """The descriptor store within one write transaction."""

    def apply(self, change: Change) -> Outcome:
        highest = self.transaction.number("sequence")
        sequence = highest + 1 if change.sequence is None else change.sequence
        self.transaction.set_number("sequence", max(highest, sequence))
        entry = LogEntry(checked_id(change.product_id))
        if sequence < self._tombstone(entry.product_id.encode()):
            return Outcome("superseded", entry.product_id, getattr(change, "image_id", None))
        match change:
            case PutProduct():
                outcome = self._put_product(change, sequence, entry)
            case PutImage():
                outcome = self._put_image(change, sequence, entry)
            case DeleteImage():
                outcome = self._delete_image(change, sequence, entry)
            case DeleteProduct():
                outcome = self._delete_product(sequence, entry)
        self.append_to_log(entry)
        return outcome

    def append_to_log(self, entry: LogEntry) -> None:
        position = self.position + 1
        self.transaction.put("log", position_key(position), encode_record(entry))
        self.transaction.set_number("position", position)

    def purge(self) -> None:
        """Free the images that the log has removed. The index must have caught up."""
        for _, entry in list(self.log(self.transaction.number("purged"))):
            for number in entry.removed:
                self.transaction.delete("references", number_key(number))
                self.transaction.delete("owners", number_key(number))
        self.transaction.set_number("purged", self.position)

    def note_confusable(self, product_id: str, image_id: str, others: list[str]) -> None:
        if record := self.image_record(product_id, image_id):
            record.confusable_with = others
            self.transaction.put("images", image_key(product_id, image_id), encode_record(record))
            self.append_to_log(LogEntry(product_id))

    def _put_product(self, change: PutProduct, sequence: int, entry: LogEntry) -> Outcome:
        before = self.product_record(entry.product_id)
        record = replace(before) if before else ProductRecord()
        record.touched = max(record.touched, sequence)
        if change.name is not None and sequence >= record.named:
            record.name, record.named = checked_name(change.name), sequence
        if change.labels is not None and sequence >= record.labelled:
            record.labels, record.labelled = checked_labels(change.labels), sequence
        if change.image_ids is not None:
            record.listed = max(record.listed, sequence)
            self._remove_older_images(sequence, entry, keep={checked_id(kept, "image id") for kept in change.image_ids})
        self._save_product(entry.product_id, before, record)
        if before is None:
            return Outcome("added", entry.product_id)
        if entry.removed or (record.name, record.labels) != (before.name, before.labels):
            return Outcome("updated", entry.product_id)
        parts = (change.name, record.named), (change.labels, record.labelled), (change.image_ids, record.listed)
        overtaken = [newest > sequence for given, newest in parts if given is not None]
        return Outcome("superseded" if overtaken and all(overtaken) else "unchanged", entry.product_id)

    def _put_image(self, change: PutImage, sequence: int, entry: LogEntry) -> Outcome:
        product_id, image_id = entry.product_id, checked_id(change.image_id, "image id")
        key, reference = image_key(product_id, image_id), change.reference
        product = self.product_record(product_id) or ProductRecord()
        product.touched = max(product.touched, sequence)
        self.transaction.put("products", product_id.encode(), encode_record(product))
        old = self.image_record(product_id, image_id)
        # An image that is stored under this very sequence may be rebuilt, even if a newer list has kept it.
        if not (old and old.sequence == sequence) and sequence < max(
            self._tombstone(key), product.listed, old.sequence if old else 0
        ):
            return Outcome("superseded", product_id, image_id)
        same_image = old and (old.content, old.region) == (change.content, change.region)
        if old and same_image and (reference is None or reference.recipe == old.recipe):
            self.transaction.put("images", key, encode_record(replace(old, sequence=sequence)))
            return Outcome("unchanged", product_id, image_id, old.rating, old.rating_reason)
        if reference is None:
            raise FeaturesMissing(f"the features of image {image_id!r} of {product_id!r} are no longer stored")
        if old:
            self._remove_image(image_id, old, product, entry)
        number = self.transaction.number("numbers")
        self.transaction.set_number("numbers", number + 1)
        record = ImageRecord(number, sequence, change.content, change.region, reference.recipe, *rating_of(reference))
        self.transaction.put("images", key, encode_record(record))
        self.transaction.put("references", number_key(number), encode_reference(reference))
        self.transaction.put("owners", number_key(number), key)
        for table, listing in _listings(record, product):
            self.transaction.put(table, listing, number_key(number))
        entry.added.append(number)
        return Outcome("replaced" if old else "added", product_id, image_id, record.rating, record.rating_reason)

    def _delete_image(self, change: DeleteImage, sequence: int, entry: LogEntry) -> Outcome:
        product_id, image_id = entry.product_id, checked_id(change.image_id, "image id")
        self._bury(image_key(product_id, image_id), sequence)
        product, old = self.product_record(product_id), self.image_record(product_id, image_id)
        if product is None or old is None:
            return Outcome("absent", product_id, image_id)
        if old.sequence > sequence:
            return Outcome("superseded", product_id, image_id)
        self._remove_image(image_id, old, product, entry)
        return Outcome("deleted", product_id, image_id)

    def _delete_product(self, sequence: int, entry: LogEntry) -> Outcome:
        self._bury(entry.product_id.encode(), sequence)
        before = self.product_record(entry.product_id)
        if before is None:
            return Outcome("absent", entry.product_id)
        self._remove_older_images(sequence, entry, keep=set())
        if before.touched < sequence:
            self.transaction.delete("products", entry.product_id.encode())
            return Outcome("deleted", entry.product_id)
        # A newer change has overtaken this one, and only what came before the delete goes.
        name = before.name if before.named > sequence else None
        labels = before.labels if before.labelled > sequence else {}
        self._save_product(entry.product_id, before, replace(before, name=name, labels=labels))
        return Outcome("superseded", entry.product_id)

    def _save_product(self, product_id: str, before: ProductRecord | None, record: ProductRecord) -> None:
        self.transaction.put("products", product_id.encode(), encode_record(record))
        if before and before.labels != record.labels:
            for number in map(number_key, self.numbers(product_id)):
                for label in before.labels.items():
                    self.transaction.delete("labelled", label_key(*label), number)
                for label in record.labels.items():
                    self.transaction.put("labelled", label_key(*label), number)

    def _remove_older_images(self, sequence: int, entry: LogEntry, keep: set[str]) -> None:
        product = self.product_record(entry.product_id) or ProductRecord()
        for _, image_id, record in list(self.image_records(entry.product_id)):
            if record.sequence < sequence and image_id not in keep:
                self._remove_image(image_id, record, product, entry)

    def _remove_image(self, image_id: str, record: ImageRecord, product: ProductRecord, entry: LogEntry) -> None:
        self.transaction.delete("images", image_key(entry.product_id, image_id))
        for table, listing in _listings(record, product):
            self.transaction.delete(table, listing, number_key(record.number))
        entry.removed.append(record.number)

    def _tombstone(self, key: bytes) -> int:
        return int(bytes(self.transaction.get("tombstones", key) or b"0"))

    def _bury(self, key: bytes, sequence: int) -> None:
        self.transaction.put("tombstones", key, b"%d" % max(sequence, self._tombstone(key)))


def _listings(image: ImageRecord, product: ProductRecord) -> list[tuple[str, bytes]]:
    """The tables and keys under which an image's number is listed."""
    labels = [("labelled", label_key(*label)) for label in product.labels.items()]
    return [("contents", bytes.fromhex(image.content)), *labels]

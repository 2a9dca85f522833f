"""Building again whatever follows from the product records and the originals."""

from dataclasses import replace

from packshot import training
from packshot.ingest import describe
from packshot.store import Store
from packshot.store.check import Report, check, is_readable
from packshot.store.codec import number_key
from packshot.store.editor import Editor


def repair(store: Store) -> Report:
    """Rebuild damaged features, the listings and the index, and delete unused originals. Gives what is still wrong."""
    store.refuse_replica()
    with store.descriptors() as descriptors:
        settings = descriptors.settings
        damaged = [image for image in descriptors.image_records() if not is_readable(descriptors, image[2].number)]
    for product_id, image_id, record in damaged:
        data = store.originals.intact(record.content)
        reference = describe(data, record.region, settings) if data else None
        with store.pair.write_lock(), store.database.write() as transaction:
            editor = Editor(transaction)
            if reference and (now := editor.image_record(product_id, image_id)) and now.number == record.number:
                editor.save_reference(record.number, reference)
                editor.save_image(product_id, image_id, replace(now, recipe=reference.recipe))
            elif not reference:  # `check` goes on naming it, and the rest can be indexed
                transaction.delete("references", number_key(record.number))
    with store.pair.write_lock(), store.database.write() as transaction:
        Editor(transaction).relist()
    training.train(store)
    store.keeper.sweep()
    return check(store)

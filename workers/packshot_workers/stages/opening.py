"""Opening the writer's store, with the checks that keep a wrong setting from harming it."""

from packshot import Catalog
from packshot.errors import InvalidInput, NotFound
from packshot.store import Store, layout
from packshot_workers.settings import ServiceSettings


def open_store(settings: ServiceSettings) -> Store:
    """Made now if need be."""
    originals = settings.storage("originals")
    Catalog(settings.store, preset=settings.preset).close()
    if layout.originals_of(settings.store) != originals:
        with Store(settings.store, originals=originals, create=False) as store:
            _check_moved(store, originals)
    return Store(settings.store, originals=originals)


def _check_moved(store: Store, originals: str) -> None:
    """The store is about to forget where its originals were, so one of them must be in the new place."""
    image = next((image for product in store.products() for image in product.images), None)
    try:
        if image:
            store.originals.get(image.content)
    except NotFound:
        raise InvalidInput(
            f"this store's images are in {layout.originals_of(store.path)}, and not in {originals}. "
            "Copy them there, or set PACKSHOT_STORAGE_URL as it was"
        ) from None

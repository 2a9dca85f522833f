import pytest

from packshot.store import Store
from tests.store.pictures import stock


@pytest.fixture
def store(tmp_path):
    """Products "p0" to "p2", each with the picture of its number as "front"."""
    with Store(tmp_path / "store") as store:
        yield stock(store)

import uuid

import pytest

from packshot import synthetic
from packshot_workers.client import Client


@pytest.fixture(scope="session")
def client(served):
    with Client(served.url, served.key) as client:
        yield client


@pytest.fixture(scope="session")
def photo(query_folder, packs):
    """A photo of packs[0]."""
    return (query_folder / packs[0].product_id / "photo.jpg").read_bytes()


@pytest.fixture(scope="session")
def artwork():
    """A JPEG of a package that the shared catalog does not hold."""
    return synthetic.jpeg(synthetic.package(7001).draw())


@pytest.fixture
def own_id(client):
    """A product id of this test's own. The product is deleted afterwards."""
    product_id = f"own-{uuid.uuid4().hex[:8]}"
    yield product_id
    client.remove(product_id)

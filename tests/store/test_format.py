"""A store that an earlier packshot wrote opens whole. If this fails, the format has changed: give it a new version."""

import json
import tarfile
from dataclasses import asdict

import pytest

from packshot import Catalog
from packshot.changes import PutProduct
from packshot.store.check import Report, check
from packshot.store.layout import FORMAT_VERSION
from tests.store.formats.make import DELETED_AT, FOLDER


@pytest.fixture
def kept(tmp_path):
    with tarfile.open(FOLDER / f"{FORMAT_VERSION}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Catalog(tmp_path / "store", create=False) as catalog:
        yield catalog


def assert_answers(catalog, folder):
    for photo, product_id in {"oat-milk.jpg": "oat-milk", "creme.jpg": "crème"}.items():
        assert [match.product_id for match in catalog.recognize(folder / photo).matches] == [product_id]
    assert catalog.recognize(folder / "oat-milk.jpg", filter={"aisle": "dairy"}).status == "match"
    assert catalog.similar(catalog.image("oat-milk", "front"), 1)[0].distance == pytest.approx(0, abs=0.05)


def test_it_holds_what_it_held_and_answers(kept, tmp_path):
    products = json.dumps([asdict(product) for product in kept.products()])
    assert json.loads(products) == json.loads((tmp_path / "products.json").read_text())
    assert check(kept.store) == Report(products=3, images=5, originals=5, unused_originals=0, problems=[])
    with kept.store.descriptors() as descriptors:
        assert any(map(descriptors.foreground, descriptors.numbers("crème")))
    assert_answers(kept, tmp_path)


def test_it_takes_changes_and_a_training(kept, tmp_path, packs):
    assert kept.apply([PutProduct("deleted", sequence=DELETED_AT - 1)])[0].result == "superseded"
    kept.add("new", packs[0].draw(240))
    kept.remove("crème", "0")
    assert check(kept.store).problems == []
    kept.train()
    assert_answers(kept, tmp_path)

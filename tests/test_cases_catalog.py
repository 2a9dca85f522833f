"""Catalogs that are empty, tiny, changing or full of duplicates: the cases that broke comparable systems."""

import pytest
from PIL import Image, ImageDraw

from packshot import Catalog
from packshot.errors import ImageError, InvalidInput
from packshot.settings import PRESETS
from packshot.synthetic import clutter, jpeg, packages, photograph
from tests.checks import assert_found, assert_unknown


@pytest.fixture(params=PRESETS)
def any_preset(request, tmp_path):
    with Catalog(tmp_path / "store", preset=request.param) as catalog:
        yield catalog


def plain_logo():
    logo = Image.new("RGB", (300, 400), (200, 30, 40))
    pen = ImageDraw.Draw(logo)
    pen.ellipse((110, 160, 190, 240), "white")
    pen.regular_polygon((150, 200, 26), 3, fill="navy")
    return logo


def test_a_catalog_of_one_image_finds_it(any_preset, packs):
    any_preset.add("only", packs[0].draw())
    photo = photograph(packs[0].draw())
    assert_found(any_preset.recognize(photo.image), "only", photo.outline)


def test_a_catalog_of_one_image_does_not_match_everything(catalog, packs, strangers):
    catalog.add("only", packs[0].draw())
    for stranger in strangers:
        assert_unknown(catalog.recognize(photograph(stranger.draw()).image))


@pytest.mark.parametrize("options", [{}, {"filter": {"aisle": "dairy"}}])
def test_an_empty_catalog_matches_nothing(any_preset, packs, options):
    recognition = any_preset.recognize(photograph(packs[0].draw()).image, **options)
    assert_unknown(recognition)
    assert recognition.candidates == []


def test_an_empty_catalog_finds_nothing_on_a_shelf(catalog, packs):
    assert_unknown(catalog.recognize(photograph(packs[0].draw()).image, all=True))


@pytest.mark.parametrize("preset", ["paper", "baseline"])
def test_the_papers_presets_refuse_to_find_all_products(tmp_path, packs, preset):
    with Catalog(tmp_path / "store", preset=preset) as catalog, pytest.raises(InvalidInput, match="preset"):
        catalog.recognize(packs[0].draw(), all=True)


def test_a_catalog_that_was_emptied_matches_nothing(catalog, packs):
    catalog.add("only", packs[0].draw())
    catalog.remove("only")
    catalog.train()
    assert catalog.recognize(photograph(packs[0].draw()).image).candidates == []


def test_each_product_is_found_the_moment_that_its_add_returns(catalog):
    for seed, pack in enumerate(packages(27, seed=2)):
        catalog.add(pack.product_id, pack.draw())
        assert_found(catalog.recognize(photograph(pack.draw(), seed).image), pack.product_id)
    assert catalog.info().generation > 0, "these adds were meant to span a training"


@pytest.mark.parametrize("image_id", [None, "front"])
def test_a_deleted_product_is_gone_and_comes_back(stocked_path, strangers, image_id):
    picture = strangers[0].draw()
    photo = photograph(picture).image
    with Catalog(stocked_path) as catalog:
        catalog.add("new", picture, image_id="front")
        assert_found(catalog.recognize(photo), "new")
        catalog.remove("new", image_id)
        gone = catalog.recognize(photo)
        assert_unknown(gone)
        assert "new" not in [candidate.product_id for candidate in gone.candidates]
        catalog.add("new", picture, image_id="front")
        assert_found(catalog.recognize(photo), "new")


def test_a_replaced_image_matches_only_its_new_artwork(catalog, packs):
    for pack in packs[:2]:
        catalog.add("redesigned", pack.draw(), image_id="front")
    assert_unknown(catalog.recognize(photograph(packs[0].draw()).image))
    assert_found(catalog.recognize(photograph(packs[1].draw()).image), "redesigned")


def test_the_same_image_added_twice_is_one_copy(catalog, packs):
    image = jpeg(packs[0].draw())
    results = [outcome.result for _ in range(2) for outcome in catalog.add("twice", image)]
    assert results == ["added", "unchanged"]
    assert catalog.info().images == len(catalog.product("twice").images) == 1


def test_the_same_image_under_another_product_warns_with_its_name(catalog, packs):
    image = jpeg(packs[0].draw())
    [first], [second] = catalog.add("first-owner", image), catalog.add("second-owner", image)
    assert first.warnings == []
    assert "first-owner" in " ".join(second.warnings)


def test_training_on_identical_descriptors_gives_a_usable_tree(any_preset, packs):
    tiles = Image.new("RGB", (320, 320), "navy")
    for cell in range(100):
        ImageDraw.Draw(tiles).circle((16 + cell % 10 * 32, 16 + cell // 10 * 32), 6, "yellow")
    any_preset.add("tiles", tiles)
    any_preset.train()
    any_preset.add("pack", packs[0].draw())
    assert_found(any_preset.recognize(photograph(packs[0].draw()).image), "pack")


def test_training_on_a_handful_of_descriptors_gives_a_usable_tree(any_preset, packs):
    dot = Image.new("RGB", (200, 200), "navy")
    ImageDraw.Draw(dot).circle((100, 100), 12, "yellow")
    any_preset.add("dot", dot)
    any_preset.train()
    any_preset.add("pack", packs[0].draw())
    assert_found(any_preset.recognize(photograph(packs[0].draw()).image), "pack")


@pytest.mark.parametrize(
    ("image", "reason"),
    [
        (Image.new("RGB", (400, 300), "white"), "blank"),
        (Image.new("RGB", (400, 300), "teal"), "blank"),
        (Image.new("RGBA", (400, 300)), "blank"),
        (Image.new("RGB", (1, 1)), "1x1"),
    ],
)
def test_a_blank_or_one_pixel_reference_is_refused_with_the_reason(catalog, image, reason):
    with pytest.raises(ImageError, match=reason):
        catalog.add("nothing", image)
    assert list(catalog.products()) == []


def test_a_plain_logo_is_stored_with_a_low_rating(catalog, packs):
    [weak], [strong] = catalog.add("logo", plain_logo()), catalog.add("pack", packs[0].draw())
    assert weak.result == "added"
    assert weak.rating <= 2 < 4 <= strong.rating
    assert "detail" in weak.rating_reason
    [image] = catalog.product("logo").images
    assert (image.rating, image.rating_reason) == (weak.rating, weak.rating_reason)


@pytest.mark.parametrize("all", [False, True])
@pytest.mark.parametrize(
    "photo",
    [
        Image.new("RGB", (640, 480), "white"),
        Image.new("RGB", (640, 480)),
        Image.new("RGB", (1, 1)),
        Image.new("RGB", (3000, 2)),
        clutter(),
    ],
    ids=["white", "black", "one pixel", "a line", "no product"],
)
def test_a_photo_of_nothing_matches_nothing(stocked, photo, all):
    assert_unknown(stocked.recognize(photo, all=all))


def test_thirty_similar_images_asked_of_fifty_are_returned(catalog):
    with catalog.writing():
        for pack in packages(50, seed=3):
            catalog.add(pack.product_id, pack.draw(160))
    neighbours = catalog.similar(photograph(pack.draw()).image, k=30)
    assert len({neighbour.product_id for neighbour in neighbours}) == len(neighbours) == 30

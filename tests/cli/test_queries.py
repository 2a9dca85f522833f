import shutil

import numpy as np
from PIL import Image


def test_recognize_goes_on_past_a_bad_photo(on_stocked, query_folder, unknown_folder, packs):
    photo, stranger = query_folder / packs[0].product_id / "photo.jpg", next(unknown_folder.iterdir())
    result = on_stocked("recognize", "missing.jpg", photo, stranger, "--json")
    missing, known, unknown = result.objects
    assert result.status == 1
    assert missing.keys() == {"photo", "error"}
    assert (known["photo"], known["status"], unknown["status"]) == (str(photo), "match", "unknown")
    assert known["matches"][0]["labels"] == packs[0].labels
    assert f"{photo}: {packs[0].product_id} ({packs[0].name})" in on_stocked("recognize", photo).out


def test_filter_and_product_narrow_the_answer(on_stocked, query_folder, packs):
    def status(*options):
        return on_stocked("recognize", query_folder / packs[0].product_id, "--json", *options).objects[0]["status"]

    assert status("--filter", f"brand={packs[0].brand}", "--filter", "brand=other") == "match"
    assert status("--filter", f"brand={packs[1].brand}") == "unknown"
    assert status("--product", packs[0].product_id) == "match"
    assert status("--product", packs[1].product_id) == "unknown"


def test_draw_gives_each_photo_a_picture_of_its_own(on_stocked, query_folder, tmp_path):
    first = on_stocked("recognize", query_folder, "--draw", "out", "--json").objects[0]
    assert len(list((tmp_path / "out").iterdir())) == 8
    x, y = np.mean(first["matches"][0]["outline"][2:], axis=0)
    red, green, blue = Image.open(tmp_path / "out/photo.recognized.jpg").getpixel((round(x), round(y)))
    assert green > max(red, blue) + 20


def test_many_photos_are_answered_in_order_by_several_processes(on_stocked, query_folder, packs, monkeypatch):
    monkeypatch.setattr("packshot_workers.cli.local._PHOTOS_WORTH_A_POOL", 1)
    photos = [query_folder / pack.product_id / "photo.jpg" for pack in packs] * 3
    found = [answer["matches"][0]["product_id"] for answer in on_stocked("recognize", *photos, "--json").objects]
    assert found == [pack.product_id for pack in packs] * 3


def test_evaluate(on_stocked, query_folder, unknown_folder, packs, tmp_path):
    queries = shutil.copytree(query_folder, tmp_path / "queries")
    shutil.copy(queries / packs[0].product_id / "photo.jpg", queries / packs[1].product_id / "mislabelled.jpg")
    [figures] = on_stocked("evaluate", queries, "--unknown", unknown_folder, "--json").objects
    assert (figures["top1"]["count"], figures["photos"], figures["unknown_photos"]) == (8, 9, 4)
    assert "0.889" in on_stocked("evaluate", queries).out


def test_evaluate_refuses_photos_without_labels(on_stocked, unknown_folder):
    assert "named by product id" in on_stocked("evaluate", unknown_folder).err

import shutil

from PIL import Image


def test_similar_with_a_prediction_and_a_sheet(on_stocked, pack_folder, packs, tmp_path):
    image = pack_folder / packs[0].product_id / "front.jpg"
    [answer] = on_stocked("similar", image, "-k", 3, "--predict", "aisle", "--sheet", "out", "--json").objects
    assert len(answer["results"]) == 3
    assert answer["results"][0].keys() == {"product_id", "image_id", "distance"}
    assert answer["results"][0]["product_id"] == packs[0].product_id
    assert answer["prediction"]["value"] == packs[0].aisle
    assert Image.open(tmp_path / "out/front.similar.jpg").format == "JPEG"
    assert f"{packs[0].product_id}/front" in on_stocked("similar", image).out.splitlines()[1]


def test_similar_to_a_catalog_image_leaves_it_out(on_stocked, packs):
    [answer] = on_stocked("similar", "--to", f"{packs[0].product_id}/front", "--json").objects
    assert {each["product_id"] for each in answer["results"]} == {pack.product_id for pack in packs[1:]}
    [answer] = on_stocked(
        "similar", "--to", packs[0].product_id, "--filter", f"brand={packs[3].brand}", "--json"
    ).objects
    assert [each["product_id"] for each in answer["results"]] == [packs[3].product_id]
    assert on_stocked("similar").status == 2


def test_the_report_scores_similar_search_too(on_stocked, pack_folder, tmp_path):
    [figures] = on_stocked("evaluate", pack_folder, "--report", "new/report.html", "--json").objects
    assert figures["similar"]["mean_average_precision"] == 1
    assert "Similar: mAP" in (tmp_path / "new/report.html").read_text()


def test_subfolders_may_be_named_by_a_label(on_stocked, pack_folder, packs, tmp_path):
    shutil.copytree(pack_folder / packs[0].product_id, tmp_path / "brands" / packs[0].brand)
    [figures] = on_stocked("evaluate", "brands", "--label", "brand", "--json").objects
    assert (figures["top1"], figures["similar"]["precision_at"]["1"]) == (None, 1)
    assert "value of the label 'colour'" in on_stocked("evaluate", "brands", "--label", "colour").err

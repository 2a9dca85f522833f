from pathlib import Path

from PIL import Image


def test_every_answer_of_the_demo_is_right(packshot, tmp_path):
    *photos, stranger, shelf = packshot("demo", "--json").objects
    assert len(photos) == 7
    for answer in photos:
        assert [match["product_id"] for match in answer["matches"]] == [Path(answer["photo"]).parent.name]
    assert stranger["status"] == "unknown"
    assert len(shelf["matches"]) == 6
    assert Image.open(tmp_path / "packshot-demo/result.jpg").width > 1000
    assert packshot("demo", "--json").objects == [*photos, stranger, shelf]
    assert packshot("recognize", shelf["photo"], "--all", "--store", "packshot-demo/store", "--json").objects == [shelf]

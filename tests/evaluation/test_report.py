import shutil
from dataclasses import replace

import pytest

from packshot.errors import NotFound
from packshot.evaluation import Ranking, Trial, retrieval_figures
from packshot.evaluation.report import render_report
from packshot.evaluation.report.failures import MAX_FAILURES
from packshot.evaluation.report.matrix import MAX_ROWS
from tests.evaluation.answers import TRIALS, answer
from tests.programs import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path, query_folder, packs):
    """Open the report of some trials from a file. A trial named *.jpg gets a real photo."""
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))

    def reference(product_id, image_id):
        if product_id not in ("a", "b"):
            raise NotFound(f"no product {product_id}")
        return packs["ab".index(product_id)].draw()

    def show(trials, **options):
        photo = next(query_folder.glob("*/*"))
        saved = [
            replace(t, photo=str(shutil.copy(photo, tmp_path / t.photo))) if ".jpg" in t.photo else t for t in trials
        ]
        report = tmp_path / "report.html"
        report.write_text(render_report(saved, reference, **options), "ascii")
        page.goto(report.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [report.as_uri()]
        return page

    yield show
    page.close()


def test_the_page_holds_the_rates_the_charts_and_the_unreadable_photos(show):
    page = show(TRIALS, retrieval=retrieval_figures([Ranking([False, True], 1)]))
    tiles = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    assert tiles["Top-1 (95% interval)"].startswith("0.600")
    assert tiles["Similar: mAP"] == "0.500"
    assert page.get_by_role("img", name="against").count() == 3
    assert page.locator("li").inner_text().endswith("broken.jpg: the file is truncated")


def test_the_matrix_counts_each_pair(show):
    rows = [row.locator("th, td").all_inner_texts() for row in show(TRIALS).locator(".matrix tr").all()]
    assert rows == [
        ["", "a", "b", "No match"],
        ["a", "2", "", ""],
        ["b", "1", "", "2"],
        ["Not in the catalog", "", "1", "1"],
    ]


def test_the_most_confident_mistake_comes_first_beside_both_products(show):
    page = show(TRIALS)
    pictures = [
        [image.get_attribute("alt") for image in card.locator("img").all()] for card in page.locator("article").all()
    ]
    assert pictures == [
        ["Photo: wrong.jpg", "Shows: b", "Taken for: a"],
        ["Photo: false-match.jpg", "Taken for: b"],
        ["Photo: blank.jpg", "Shows: b"],
        ["Photo: ambiguous.jpg", "Shows: b"],
    ]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")


def test_names_stay_text_and_missing_pictures_are_explained(show):
    name = '"><i>crème & <script>'
    page = show([Trial("gone\udcff", name, answer("match", "a", 0.9))], title=name)
    assert page.locator("h1").inner_text() == page.locator("th[scope=row]").inner_text() == name
    assert page.locator("i, script").count() == 0
    assert page.get_by_text("No picture").count() == 2


def test_a_large_catalog_shows_only_the_products_that_were_missed_most(show):
    right = [Trial("photo", f"p{number}", answer("match", f"p{number}", 0.9)) for number in range(3000)]
    wrong = [Trial("photo", f"p{number}", answer("match", "a", 0.9)) for number in range(2960, 3000)]
    page = show(right + wrong)
    assert page.locator("th[scope=row]").count() == MAX_ROWS
    assert page.locator("td.wrong").count() == 40
    assert page.locator("article").count() == MAX_FAILURES


def test_a_report_of_unreadable_photos_alone_lists_them(show):
    assert show(TRIALS[-1:]).locator("h2").all_inner_texts() == ["Recognition", "Unreadable photos"]

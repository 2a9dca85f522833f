"""A real Chromium, signed in to the console of a real service."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.programs import chromium
from tests.service.running import PATIENCE, RunningService

SCREENS = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
}

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """`serve --demo`. It may fetch from its `incoming` folder, and a job fails at its first fault."""
    incoming = tmp_path_factory.mktemp("incoming")
    settings = {"image_sources": incoming.as_uri(), "max_attempts": 1, "query_key": "asks-only", "query_timeout": 60}
    with RunningService(tmp_path_factory.mktemp("demo") / "store", "--demo", **settings) as service:
        service.incoming = incoming
        yield service


@pytest.fixture
def open_console(browser, demo):
    """Open a page and sign in. A script error, a broken policy or a request to another site fails the test."""
    faults = []

    def open_page(screen="desktop", key=demo.key):
        page = contexts.enter_context(browser.new_context(**SCREENS[screen])).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: demo.url not in request.url and faults.append(request.url))
        page.goto(demo.url)
        page.get_by_label("Key").fill(key)
        page.keyboard.press("Enter")
        return page

    with ExitStack() as contexts:
        yield open_page
    assert faults == []

"""The outside programs that tests start."""

import shutil
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import sync_playwright

_OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def program(name):
    """The path of a program that scripts/test installs. Without it the test is skipped."""
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH; scripts/test installs it")


@contextmanager
def chromium():
    path, arguments = program("chromium"), [*_OFFLINE, "--disable-gpu", "--no-first-run"]
    with sync_playwright() as driver, closing(driver.chromium.launch(executable_path=path, args=arguments)) as browser:
        yield browser

"""Fixtures for tests that use real JupyterLab in Chromium."""

from contextlib import ExitStack

import pytest

from support.jupyterlab import NoBrowser, chromium, jupyterlab


@pytest.fixture(scope="module")
def browser():
    """Chromium. Module scope, because Playwright keeps an event loop running while it is open."""
    with ExitStack() as stack:
        try:
            yield stack.enter_context(chromium())
        except NoBrowser as reason:
            pytest.skip(str(reason))


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 1000}) as context:
        yield context.new_page()


@pytest.fixture
def start_lab(page):
    """``start_lab(folder)`` serves that folder and returns a ``Lab`` that drives ``page``."""
    with ExitStack() as stack:
        yield lambda folder, **options: stack.enter_context(jupyterlab(page, folder, **options))

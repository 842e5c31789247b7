from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.page.steps import KEYS, PATIENCE_MS, find_browser
from tests.servers import Service


@pytest.fixture(scope="package")
def browser():
    chromium = find_browser("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """The page lists stored tables and jobs, so it shares no service with other tests."""
    with Service(tmp_path_factory.mktemp("page"), workers=1, max_dense_genotypes=1) as running:
        yield running


@pytest.fixture(scope="package")
def keyed_service(tmp_path_factory):
    keys = ",".join(f"{owner}:{key}" for owner, key in KEYS.items())
    with Service(tmp_path_factory.mktemp("keys"), workers=1, api_keys=keys) as running:
        yield running


@pytest.fixture
def page(browser, service):
    """A fresh tab, which must raise no error and ask nothing of another host."""
    with browser.new_context(base_url=service.url) as context:
        page, errors, hosts = context.new_page(), [], set()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert errors == []
    assert hosts <= {"127.0.0.1", None}

"""The API, `/docs` and the page under a path prefix, behind the nginx of docs/operations.md."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

import lassoband
from tests.servers import Nginx, Service, require
from tests.service.calls import inline, small_table

OPERATIONS = Path(__file__).parents[2] / "docs" / "operations.md"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    require("nginx")
    (location,) = re.findall(r"```nginx\n(.*?)```", OPERATIONS.read_text(), re.DOTALL)
    with (
        Service(tmp_path_factory.mktemp("proxied"), api_keys="ann:key") as service,
        Nginx(location.replace("http://127.0.0.1:8000", service.url)) as proxy,
    ):
        yield f"{proxy.url}/lassoband"


def test_the_client_and_the_location_header(url):
    with lassoband.Client(url, "key") as client:
        assert client.upload(small_table(n=4000)).n_rows == 4000  # past nginx's default of 1 MB
        assert client.intervals(small_table(), "y", "desparsified").table.lower["g0"] > 0
    with httpx.Client(headers={"Authorization": "Bearer key"}, trust_env=False) as client:
        answer = client.post(f"{url}/v1/intervals", json=inline())
        assert answer.headers["Location"] == url + answer.json()["links"]["self"]
        assert client.get(answer.headers["Location"]).json()["id"] == answer.json()["id"]


def test_docs_the_page_and_its_curl_text(url):
    require("chromium", "curl")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(120_000)
        asked = []
        page.on("request", lambda request: asked.append(request.url))

        page.goto(f"{url}/docs")
        page.locator("#operations-service-get_health").get_by_role("button").first.click()
        with page.expect_response("**/healthz") as health:
            page.get_by_role("button", name="Execute").click()
        assert health.value.json()["status"] == "ok"

        with lassoband.Client(url, "key") as client:
            dataset = client.upload(small_table()).id
            job = client.submit({"data": {"dataset": dataset}, "methods": ["desparsified"]}).id
        page.goto(f"{url}/#/jobs/{job}")
        page.get_by_label("Key", exact=True).fill("key")
        with page.expect_response("**/plot?*") as plot:
            page.get_by_role("button", name="Use this key").click()
        assert plot.value.ok
        text = page.locator("pre", has_text="curl ").first
        expect(text).to_contain_text(dataset)
        command = text.text_content()

    assert all(own.startswith((f"{url}/", "blob:", "data:")) for own in asked), asked
    keyed = os.environ | {"LASSOBAND_API_KEY": "key"}
    ran = subprocess.run(["bash", "-c", command], env=keyed, capture_output=True, check=True)
    assert b'"state":"succeeded"' in ran.stdout

"""Input past a limit gets a quick refusal that names the setting."""

import gzip
import http.client
import json

import pytest

from tests.servers import Service
from tests.service.calls import inline, refusal, small_table

MOST_BYTES = 50_000
CSV = small_table(n=4000, p=2).to_csv(index=False).encode()


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    limits = {
        "max_upload_bytes": MOST_BYTES,
        "max_json_bytes": MOST_BYTES,
        "max_cells": 2000,
        "max_unfinished_jobs": 2,
    }
    with Service(tmp_path_factory.mktemp("limited"), 0, **limits) as running:
        yield running


@pytest.mark.parametrize(
    ("path", "setting"),
    [
        ("/v1/datasets", "LASSOBAND_MAX_UPLOAD_BYTES"),
        ("/v1/intervals", "LASSOBAND_MAX_JSON_BYTES"),
        ("/v1/simulations", "LASSOBAND_MAX_JSON_BYTES"),
    ],
)
def test_a_long_body_is_refused_whether_declared_or_not(limited, path, setting):
    assert setting in refusal(limited.client.post(path, content=iter([CSV])), 413)
    assert setting in refusal(limited.client.post(path, content=CSV * 100), 413)

    connection = http.client.HTTPConnection(limited.url.removeprefix("http://"), timeout=30)
    connection.request("POST", path, headers={"Content-Length": str(10**12)})  # and no body
    answer = connection.getresponse()
    assert (answer.status, setting in json.load(answer)["detail"]) == (413, True)
    connection.close()


@pytest.mark.parametrize("as_form", [False, True])
def test_the_limit_counts_the_file_alone(limited, as_form):
    def send(size):
        content = b"y,a\n1,2\n3,4\n".ljust(size, b"\n")
        parts = {"files": {"file": content}} if as_form else {"content": content}
        return limited.client.post("/v1/datasets", **parts)

    assert send(MOST_BYTES).status_code == 201
    assert "LASSOBAND_MAX_UPLOAD_BYTES" in refusal(send(MOST_BYTES + 1), 413)


def test_limits_apply_after_decompression(limited):
    answer = limited.client.post("/v1/datasets", content=gzip.compress(b"1,2\n" * 10**6))
    assert "decompression" in refusal(answer, 413)


def test_too_many_cells_or_draws(limited):
    wide = limited.client.post("/v1/intervals", json=inline(small_table(p=100)))
    assert "LASSOBAND_MAX_CELLS" in refusal(wide, 413)
    request = inline(methods=[{"name": "bayesian_lasso", "draws": 10**7}])
    assert "LASSOBAND_MAX_DRAWS" in refusal(limited.client.post("/v1/intervals", json=request), 413)


def test_a_full_queue_says_when_to_return(limited):
    def submit(key):
        return limited.client.post("/v1/intervals", json=inline(), headers={"Idempotency-Key": key})

    first, _, third = map(submit, "abc")
    assert "LASSOBAND_MAX_UNFINISHED_JOBS" in refusal(third, 429)
    assert int(third.headers["Retry-After"]) > 0
    assert submit("a").json()["id"] == first.json()["id"]
    limited.client.post(first.json()["links"]["cancel"])
    assert submit("c").status_code == 202

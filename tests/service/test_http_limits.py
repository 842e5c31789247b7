"""Input past a limit gets a quick refusal that names the setting."""

import gzip
import http.client
import json
import re
import select
import tracemalloc

import pytest

import lassoband
from lassoband_schemas.errors import InputError
from lassoband_schemas.intervals import IntervalsRequest
from lassoband_schemas.limits import limits
from lassoband_schemas.simulations import SimulationRequest
from tests.servers import Service, wait_until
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
        "max_open_requests": 2,
        "max_entries": 500,
        "max_nested_entries": 20,
        "max_stored_bytes": 100_000,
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


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"targets": ["g0"] * 501}, "entries in targets .* .LASSOBAND_MAX_ENTRIES"),
        ({"groups": {"all": ["g0"] * 501}}, r"entries in groups\['all'\]"),
        ({"new_rows": [[0]] * 21}, "new_rows .* .LASSOBAND_MAX_NESTED_ENTRIES"),
    ],
)
def test_a_long_list_is_named(limited, fields, cause):
    assert re.search(
        cause, refusal(limited.client.post("/v1/intervals", json=inline(**fields)), 413)
    )


MANY = 2000
NUMBERED = dict.fromkeys(map(str, range(MANY)))


@pytest.mark.parametrize("faulty", [[None] * MANY, [[{}] * MANY], NUMBERED, [NUMBERED]])
@pytest.mark.parametrize("model", [IntervalsRequest, SimulationRequest])
def test_every_field_stops_at_its_first_faults(model, faulty):
    for field in model.model_fields:
        tracemalloc.start()
        with pytest.raises(InputError):
            model.parse({field: faulty})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 150 * MANY, field  # an error takes over 500 bytes


def test_open_requests_are_limited(limited):
    address = limited.url.removeprefix("http://")
    stalled = [http.client.HTTPConnection(address) for _ in range(3)]
    for connection in stalled:
        connection.request("POST", "/v1/datasets", headers={"Content-Length": "10"})
    assert select.select([own.sock for own in stalled], [], [], 30)[0]  # the last is refused
    assert "LASSOBAND_MAX_OPEN_REQUESTS" in refusal(limited.client.get("/v1/jobs"), 429)
    for connection in stalled:
        connection.close()
    wait_until(lambda: limited.client.get("/v1/jobs").is_success, 30)


def test_the_quota_counts_the_table_and_not_the_file(limited):
    small_file = gzip.compress(b"y,a\n" + b".1,.2\n.2,.3\n" * 900)
    answers = [limited.client.post("/v1/datasets", content=small_file) for _ in range(4)]
    assert "LASSOBAND_MAX_STORED_BYTES" in refusal(answers[-1], 413)
    limited.client.delete(answers[0].headers["Location"])
    assert limited.client.post("/v1/datasets", content=small_file).status_code == 201


def test_products_of_sizes_are_limited_in_the_library_too(monkeypatch):
    monkeypatch.setattr(limits(), "max_cells", 2000)
    with pytest.raises(InputError, match="all groups together"):
        sites = small_table(p=3).assign(site=list("abcdef") * 5)
        lassoband.intervals(sites, "y", groups={str(at): ["site"] for at in range(401)})
    with pytest.raises(InputError, match="resamples × contrasts and new rows"):
        lassoband.intervals(small_table(), "y", "adaptive_residual", new_rows=[[0] * 40] * 3)

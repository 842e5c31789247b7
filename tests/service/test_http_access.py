"""Keys and owners, and the guards of a service that has none."""

import httpx
import pytest
from starlette.datastructures import Headers

from lassoband_service.access import Access
from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings
from tests.servers import Service, wait_until
from tests.service.calls import inline, refusal, small_table, upload

ANN, ANN_TOO, BOB, UNNAMED = (f"{name}-0123456789abcdef" for name in ("a", "aa", "b", "u"))


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    keys = f"ann:{ANN}, ann:{ANN_TOO},bob:{BOB},{UNNAMED}"
    with Service(tmp_path_factory.mktemp("keyed"), 0, api_keys=keys, log_level="debug") as running:
        yield running


def holding(service, key):
    headers = {"Authorization": f"Bearer {key}"}
    return httpx.Client(base_url=service.url, headers=headers, timeout=300, trust_env=False)


def test_every_private_route_needs_a_key(keyed):
    paths = keyed.client.get("/openapi.json").json()["paths"]
    assert len(paths.keys() - {"/healthz", "/readyz"}) > 10
    for path in paths.keys() - {"/healthz", "/readyz"}:
        for method, operation in paths[path].items():
            assert operation["security"]
            for given in (None, "Bearer wrong", f"Basic {ANN}", f"Bearer ann:{ANN}", "Bearer"):
                headers = {"Authorization": given} if given else {}
                answer = keyed.client.request(method, path, headers=headers)
                assert refusal(answer, 401) and answer.headers["WWW-Authenticate"] == "Bearer"
    for path in ("/", "/docs", "/healthz", "/readyz"):
        assert keyed.client.get(path, headers={"Host": "lassoband.example"}).status_code == 200


def test_an_owner_sees_only_their_own(keyed):
    ann, ann_too, bob = (holding(keyed, key) for key in (ANN, ANN_TOO, BOB))
    same_key = {"Idempotency-Key": "shared"}
    dataset = upload(ann, small_table())["id"]
    request = {"data": {"dataset": dataset}}
    job = ann.post("/v1/intervals", json=request, headers=same_key).json()

    calls = [("POST" if name == "cancel" else "GET", link) for name, link in job["links"].items()]
    calls += [("DELETE", job["links"]["self"]), ("GET", f"{job['links']['result']}?format=csv")]
    calls += [(method, f"/v1/datasets/{dataset}") for method in ("GET", "DELETE")]
    for method, path in calls:
        refusal(bob.request(method, path, headers={"Prefer": "wait=1"}), 404)
    assert bob.get("/v1/jobs").json()["jobs"] == bob.get("/v1/datasets").json()["datasets"] == []
    refusal(bob.post("/v1/intervals", json=request, headers=same_key), 404)
    refusal(bob.post("/v1/simulations", json={"design": {"dataset": dataset}}), 404)
    as_traits = {"data": {"dataset": upload(bob, small_table())["id"], "traits": dataset}}
    refusal(bob.post("/v1/intervals", json=as_traits), 404)
    assert bob.post("/v1/intervals", json=inline(), headers=same_key).json()["id"] != job["id"]

    assert ann_too.get(job["links"]["self"]).json()["state"] == "queued"
    assert ann_too.post("/v1/intervals", json=request, headers=same_key).json()["id"] == job["id"]


def test_no_key_is_stored_and_neither_keys_nor_data_are_logged(keyed):
    client, secret = holding(keyed, UNNAMED), "patient_4711"
    dataset = upload(client, small_table().rename(columns={"g0": secret}))["id"]
    client.post("/v1/intervals", json={"data": {"dataset": dataset}, "targets": [secret]})
    client.post("/v1/intervals", json={"data": {"dataset": dataset}, secret: 1})
    client.post("/v1/datasets", content=f"{secret},{secret}\n1,2\n")
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    client.post("/v1/datasets", content=secret, headers=form)
    for path in (f"/{secret}", f"/v1/jobs/{secret}", f"/v1/jobs?key={UNNAMED}"):
        client.get(path)
    metrics = client.get("/metrics", headers={"X-Request-ID": "last"}).text
    wait_until(lambda: keyed.events("request")[-1]["request_id"] == "last")

    stored = b"".join(file.read_bytes() for file in (keyed.folder / "data").glob("*.db*"))
    assert secret.encode() in stored and secret not in keyed.log + metrics
    for key in (ANN, BOB, UNNAMED):
        assert key not in keyed.log + metrics and key.encode() not in stored


def test_an_unnamed_keys_owner_never_changes():
    access = Access(Settings(api_keys="some-key"))
    owner = access.owner(Headers({"Authorization": "bearer some-key"}))
    assert owner == "key:884e5e55687212ae290b9a79ff1d533d"


@pytest.mark.parametrize("keys", [",", " ", "ann:", ":k3y", "k3y k3y", "a:k3y,b:k3y", "a:k3y:z"])
def test_a_faulty_list_of_keys_stops_the_start_without_being_shown(keys):
    with pytest.raises(SetupError, match="LASSOBAND_API_KEYS: entry") as raised:
        Access(Settings(api_keys=keys))
    assert "k3y" not in str(raised.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "lassoband.example"])
def test_without_keys_only_loopback_is_listened_on(host):
    Access(Settings(api_keys="some-key")).check_address(host)
    with pytest.raises(SetupError, match="LASSOBAND_API_KEYS"):
        Access(Settings(api_keys=None)).check_address(host)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Host": "localhost:80@other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:3000"}, 403),
    ],
)
def test_without_keys_other_sites_are_refused(service, headers, status):
    for path in ("/", "/v1/jobs"):
        assert service.client.get(path, headers=headers).status_code == status

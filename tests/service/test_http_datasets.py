"""Uploads as users send them."""

import gzip
import io

import pytest

from lassoband.tables import dump_table, from_frame
from tests.service.calls import finished, refusal, small_table, upload

TABLE = small_table()
CSV = TABLE.to_csv(index=False).encode()


def workbook():
    file = io.BytesIO()
    TABLE.to_excel(file, index=False)
    return file.getvalue()


def upper_bounds(client, dataset, **data):
    request = {"data": {"dataset": dataset["id"], **data}, "methods": ["desparsified"]}
    (own,) = finished(client, request)["result"]["results"]
    return {entry["name"]: entry["upper"] for entry in own["coefficients"]}


WAYS = {
    "multipart": lambda: {"files": {"file": ("data.csv", CSV)}},
    "chunked": lambda: {"content": iter([CSV[:100], CSV[100:]])},
    "as curl types it": lambda: {
        "content": CSV,
        "headers": {"Content-Type": "application/x-www-form-urlencoded"},
    },
    "offering HTTP/2": lambda: {
        "content": CSV,
        "headers": {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"},
    },
    "gzip": lambda: {"content": gzip.compress(CSV), "headers": {"Content-Encoding": "gzip"}},
    "tab": lambda: {"content": TABLE.to_csv(sep="\t", index=False)},
    "european": lambda: {"content": TABLE.to_csv(sep=";", decimal=",").encode("utf-8-sig")},
    "xlsx": lambda: {"files": {"file": ("data.xlsx", workbook())}},
    "binary": lambda: {"content": dump_table(from_frame(TABLE))},
    "genes in rows": lambda: {"content": TABLE.T.to_csv(), "params": {"transpose": "true"}},
}


@pytest.fixture(scope="module")
def clean(service):
    return upper_bounds(service.client, upload(service.client, CSV))


@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_sending_gives_the_clean_result(service, clean, way):
    answer = service.client.post("/v1/datasets", **WAYS[way]())
    assert answer.status_code == 201, answer.text
    dataset = answer.json()
    assert (dataset["n_rows"], dataset["columns"]) == (30, list(TABLE))
    assert service.client.get(answer.headers["Location"]).json() == dataset
    assert upper_bounds(service.client, dataset) == pytest.approx(clean, rel=1e-6)


@pytest.mark.parametrize("as_form", [False, True])
def test_a_file_too_large_for_memory_arrives_whole(service, as_form):
    content = small_table(n=6000).to_csv(index=False).encode()
    assert len(content) > 1.5 * 2**20
    parts = {"files": {"file": content}} if as_form else {"content": content}
    assert service.client.post("/v1/datasets", **parts).json()["n_rows"] == 6000


def test_list_options_repeat_their_key(service):
    content = "y,batch,plate,a\n1,1,7,-999\n2,2,8,0.5\n3,1,7,n.d.\n"
    options = {"text": ["batch", "plate"], "missing_marks": ["-999", "n.d."]}
    dataset = upload(service.client, content, **options)
    assert dataset["categorical"] == {"batch": ["1", "2"], "plate": ["7", "8"]}


FORM = {"Content-Type": "multipart/form-data; boundary=b"}
CUT_SHORT = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\ny,a\n1,2\n'


@pytest.mark.parametrize(
    ("parts", "status", "cause"),
    [
        ({"content": b""}, 422, "empty"),
        ({"content": "y,a,b\n1,2,3\n4,5\n6,7,8\n"}, 422, "3"),
        ({"content": "y,a,a\n1,2,3\n4,5,6\n"}, 422, "'a'"),
        ({"content": "y,a\n1,2\n2,<0.1\n3,4\n4,5\n"}, 422, "<0.1"),
        ({"content": CSV, "params": {"transposed": "true"}}, 422, "transposed"),
        ({"content": CSV, "params": {"separator": "::"}}, 422, "separator"),
        ({"content": CSV, "params": {"encoding": "klingon"}}, 422, "klingon"),
        ({"content": CSV, "headers": {"Content-Encoding": "br"}}, 415, "Content-Encoding"),
        ({"files": {"table": CSV}}, 422, "'file'"),
        ({"files": {"file": CSV}, "data": {"transpose": "true"}}, 422, "'transpose'"),
        ({"files": [("file", CSV), ("file", CSV)]}, 400, "one part"),
        ({"content": CSV, "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": CUT_SHORT, "headers": FORM}, 422, "cut short"),
        (
            WAYS["as curl types it"]() | {"content": CSV.replace(b"\n", b"")},
            422,
            "--data-binary",
        ),
    ],
)
def test_an_unusable_upload_is_refused_with_its_cause(service, parts, status, cause):
    assert cause in refusal(service.client.post("/v1/datasets", **parts), status)


def test_traits_join_on_the_row_labels(service, clean):
    labelled = TABLE.set_axis([f"s{i}" for i in range(30)]).rename_axis("id")
    genes = upload(service.client, labelled.drop(columns="y").to_csv())
    traits = upload(service.client, labelled[["y"]][::-1].to_csv())
    joined = upper_bounds(service.client, genes, traits=traits["id"])
    assert joined == pytest.approx(clean, rel=1e-6)

    short = upload(service.client, labelled[["y"]].drop("s7").to_csv())
    request = {"data": {"dataset": genes["id"], "traits": short["id"]}}
    assert "'s7'" in refusal(service.client.post("/v1/intervals", json=request), 422)


def test_a_repeated_key_stores_one_data_set(service):
    key = {"Idempotency-Key": "one upload"}
    assert upload(service.client, CSV, key) == upload(service.client, CSV, key)
    other = service.client.post("/v1/datasets", content="y,a\n1,2\n3,4\n", headers=key)
    assert "Idempotency-Key" in refusal(other, 422)


def test_pages_and_deletion(service):
    client = service.client
    ids = [upload(client, f"y,a\n1,2\n3,{k}\n")["id"] for k in range(4)]
    assert client.delete(f"/v1/datasets/{ids[2]}").status_code == 204
    first = client.get("/v1/datasets", params={"limit": 2}).json()
    second = client.get("/v1/datasets", params={"limit": 1, "cursor": first["next_cursor"]}).json()
    listed = [dataset["id"] for dataset in first["datasets"] + second["datasets"]]
    assert listed == [ids[3], ids[1], ids[0]]
    assert ids[2] in refusal(client.get(f"/v1/datasets/{ids[2]}"), 404)
    assert ids[2] in refusal(client.post("/v1/intervals", json={"data": {"dataset": ids[2]}}), 404)


def test_a_summary_too_large_for_the_api_process_arrives_whole(service):
    wide = small_table(n=3, p=4000).add_prefix("long name " * 15)
    dataset = upload(service.client, wide)
    assert dataset["columns"] == list(wide)
    assert service.client.get("/v1/datasets", params={"limit": 1}).json()["datasets"] == [dataset]
    service.client.delete(f"/v1/datasets/{dataset['id']}")

"""Over HTTP, files and table-side fields give the library's answers."""

import gzip

import pandas as pd
import pytest

import lassoband
from tests.sample_tables import rows_of, study, xlsx

CLEAN = study(60).assign(cage=[at // 5 for at in range(60)], plate=[1, 2, 3, 1, 2] * 12)
CLEAN.loc["S07", "age"] = None
GENES = CLEAN.filter(like="gene")
TRAITS = CLEAN.drop(columns=GENES.columns)
FIELDS = {
    "exclude": ["gene 3"],
    "categorical": ["plate"],
    "reference": {"sex": "male"},
    "missing": "drop_rows",
    "cluster": "cage",
    "groups": {"genes": ["gene 0", "gene 1"]},
    "contrasts": {"plates": {"plate[2]": 1, "plate[3]": -1}},
    "new_rows": CLEAN.head(2).to_dict("records"),
}


def upload(service, content, **options):
    return service.client.post("/v1/datasets", content=content, params=options)


def submit(service, genes, traits, **fields):
    data = {"dataset": genes.json()["id"], "traits": traits.json()["id"], "response": "Y"}
    request = {"data": data, **FIELDS, **fields}
    return service.client.post("/v1/intervals", json=request, headers={"Prefer": "wait=60"})


@pytest.fixture
def genes(service):
    text = GENES.T.assign(GC=0.4).to_csv(sep=";", decimal=",")
    return upload(service, gzip.compress(text.encode("utf-16")), transpose=True, skip="GC")


def test_two_messy_files_give_the_answer_of_the_clean_frame(service, genes):
    traits = upload(service, xlsx(traits=[["Traits"], [], *rows_of(TRAITS[::-1])]))
    assert traits.json()["categorical"]["sex"] == ["female", "male"]
    result = submit(service, genes, traits).json()["result"]
    fit = lassoband.intervals(CLEAN, "y", **FIELDS)
    parts = {"coefficients": fit.table, "contrasts": fit.contrasts, "means": fit.means}
    for part, expected in parts.items():
        found = pd.DataFrame(result["results"][0][part]).set_index("name").loc[expected.index]
        pd.testing.assert_frame_equal(found[["lower", "upper"]], expected[["lower", "upper"]])
    assert {group["name"] for group in result["results"][0]["groups"]} == set(fit.groups.index)
    for said in ("decimal commas, transposed", "Traits: The header is row 3", "Dropped 1 of 60"):
        assert said in " ".join(result["notes"])


def test_unmatched_ids_are_named(service, genes):
    traits = upload(service, TRAITS.rename({"S03": "S3"}).to_csv())
    answer = submit(service, genes, traits, missing="error")
    assert answer.status_code == 422
    assert "no row is labelled 'S03'" in answer.json()["detail"]
    assert submit(service, genes, traits).json()["result"]["dropped_rows"] == ["S03", "S07"]


def test_a_stray_cell_is_named(service):
    answer = upload(service, "y,x\n1,2\n3,<0.1\n4,5\n")
    assert answer.status_code == 422
    assert "line 3 has '<0.1'" in answer.json()["detail"]

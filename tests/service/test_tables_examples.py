"""Each example file has one outcome in the library, on the command line and over HTTP."""

import gc
import json
import sys
from unittest.mock import ANY

import pytest

import lassoband
from lassoband_service.cli import main
from tests.inference import test_tables_misreads as misreads
from tests.sample_tables import INPUTS, example

TURNED = {"transpose": True}
DROP = {"missing": "drop_rows"}
REFUSED = [
    ("mzmine.csv", TURNED, "'row m/z'"),
    ("spectra_in_columns.csv", TURNED, "'Wavelength (nm)'"),
    ("proteinGroups.txt", TURNED, "3 blocks"),
    ("int_min.csv", {}, "-2147483648 in missing_marks"),
    *(case for case in misreads.REFUSED if "missing_marks" not in case[1]),
]
# The file, how to read it, the response, the request, its traits and their options, then n and p.
FITTED = [
    ("annotated.gct", TURNED, "p0", {"targets": ["p1*"]}, None, (30, 39)),
    ("mzmine.csv", TURNED | {"keep": "*area"}, "1", {}, None, (30, 39)),
    ("spectra_in_columns.csv", TURNED | {"labels": "Wavelength (nm)"}, "900.5", {}, None, (30, 39)),
    ("proteinGroups.txt", TURNED | {"keep": "LFQ*"}, "P00000", {}, None, (12, 7)),
    ("plink.raw", {}, "PHENOTYPE", DROP, None, (57, 15)),
    ("int_min.csv", {"real": "-2147483648"}, "y", {}, None, (30, 6)),
    ("numbered_samples.tsv", TURNED, "y", {}, ("numbered_traits.csv", {"labels": "rat"}), (30, 8)),
    ("decimal_ids.tsv", {}, "y", {"interactions": [["g0", "g*"]]}, None, (30, 11)),
    ("decimal_ids_features.tsv", TURNED, "y", {}, ("decimal_ids_traits.csv", {}), (30, 6)),
    ("htseq.tsv", TURNED, "GENE0", {}, None, (30, 5)),
    ("series_matrix.txt", TURNED, "score", {}, None, (30, 6)),
    ("sample_annotation.gct", TURNED, "p0", {}, None, (30, 5)),
    ("qiime_metadata.tsv", {"skip": "days"}, "ph", {}, None, (30, 1)),
    ("level_na.csv", {"text": "region"}, "y", {}, None, (30, 8)),
    ("code-and-real.csv", {"missing_marks": "bmi=-9"}, "age", DROP, None, (156, 40)),
]
for name, options, response, fields, n, *_ in misreads.FITS:
    own = {key: value for key, value in fields.items() if key != "traits"}
    traits = (fields["traits"], {}) if "traits" in fields else None
    FITTED.append((name, options, response, own, traits, (n, ANY)))


@pytest.fixture
def command(monkeypatch, capfd):
    def run(name, fields, *more):
        arguments = ["lassoband", "fit", str(INPUTS / name), "--format=json", *more]
        for key, value in fields.items():
            if isinstance(value, list):
                value = ",".join(":".join(e) if isinstance(e, list) else e for e in value)
            arguments.append(f"--{key.replace('_', '-')}" + f"={value}" * (value is not True))
        monkeypatch.setattr(sys, "argv", arguments)
        with pytest.raises(SystemExit) as ending:
            main()
        gc.unfreeze()
        out, err = capfd.readouterr()
        return f"{err}{ending.value.code}" if ending.value.code else json.loads(out)

    return run


def upload(service, name, options):
    return service.client.post("/v1/datasets", content=(INPUTS / name).read_bytes(), params=options)


@pytest.mark.parametrize(("name", "options", "cause"), REFUSED, ids=[case[0] for case in REFUSED])
def test_a_doubtful_file_is_refused_everywhere(service, command, name, options, cause):
    answer = upload(service, name, options)
    assert answer.status_code == 422
    assert cause in answer.json()["detail"]
    assert cause in command(name, options)


@pytest.mark.parametrize("case", FITTED, ids=[case[0] for case in FITTED])
def test_a_file_gives_the_same_fit_everywhere(service, command, case):
    name, options, response, fields, traits, shape = case
    data, more = {"dataset": upload(service, name, options).json()["id"], "response": response}, []
    if traits:
        data["traits"] = upload(service, *traits).json()["id"]
        more = [f"--traits={INPUTS / traits[0]}"]
        more += [f"--traits-options={key}={value}" for key, value in traits[1].items()]
    joined = traits and example(traits[0], **traits[1])
    fit = lassoband.intervals(example(name, **options), response, traits=joined, **fields)
    job = service.client.post(
        "/v1/intervals", json={"data": data, **fields}, headers={"Prefer": "wait=60"}
    )
    printed = command(name, options | fields | {"response": response}, *more)
    for result in (job.json()["result"], printed):
        assert (result["n"], result["p"]) == shape
        assert result["dropped_rows"] == fit.dropped_rows
        found = {row["name"]: row["upper"] for row in result["results"][0]["coefficients"]}
        assert found == pytest.approx({r.name: r.upper for r in fit.result.results[0].coefficients})


UPLOADED = {name: options for name, options, *_ in misreads.COLUMNS}
UPLOADED |= {name: {} for name in ("trial.rds", "trial.xls", "trial.ods", "trial.sas7bdat")}
UPLOADED |= {"cross.csv": {}, "labelled-missing.dta": {}}


@pytest.mark.parametrize(("name", "options"), UPLOADED.items(), ids=UPLOADED)
def test_an_upload_is_read_as_the_library_reads_it(service, name, options):
    stored, frame = upload(service, name, options).json(), example(name, **options)
    levels = {
        n: list(column.cat.categories) for n, column in frame.select_dtypes("category").items()
    }
    assert (stored["columns"], stored["n_rows"]) == (list(frame), len(frame))
    assert (stored["categorical"], stored["notes"]) == (levels, frame.attrs["notes"])

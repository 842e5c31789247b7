"""PLINK and VCF files, against what bed-reader writes and what the text says."""

import gzip
import io
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import lassoband
from lassoband.genotypes import from_sparse
from lassoband.genotypes.storage import TwoBits, pack
from lassoband.tables import dump_table, from_frame, load_table, parse_table
from lassoband_schemas.errors import InputError, LimitError
from lassoband_schemas.limits import limits

INPUTS = Path(__file__).parents[1] / "inputs"
RNG = np.random.default_rng(0)
COUNTS = RNG.binomial(2, 0.3, (83, 40)).astype(float)
Y = 1.5 * COUNTS[:, 7] + RNG.standard_normal(83)
COUNTS[RNG.random(COUNTS.shape) < 0.03] = np.nan
IDS, NAMES = [f"s{at}" for at in range(83)], [f"rs{at}" for at in range(40)]
VCF = (
    "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"
    "1\t10\trs1\tA\tG\t.\t.\t.\tGT:DP\t0/1:3\t1|1:4\t./.:0\n"
    "1\t20\t.\tC\tT,G\t.\t.\t.\tGT\t1/2\t2/2\t0/.\n"
    "X\t30\trs3\tC\tA\t.\t.\t.\tGT\t1\t0/1\t0\n"
)


def write(folder, phenotype=Y, **changes):
    properties = {
        "iid": IDS,
        "sid": NAMES,
        "pheno": list(map(str, phenotype)),
        "chromosome": ["1"] * 20 + ["X"] * 20,
        "bp_position": np.arange(40) * 100,
        "allele_1": ["T"] * 40,
        "allele_2": ["C"] * 40,
    }
    to_bed(folder / "study.bed", COUNTS, properties | changes)
    return folder / "study.bed"


def zipped(bed, suffixes=(".bed", ".bim", ".fam")):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for suffix in suffixes:
            archive.write(bed.with_suffix(suffix), f"data/study{suffix}")
    return content.getvalue()


def test_files_archive_and_stored_table_give_the_same_counts(tmp_path):
    genotypes = lassoband.read_table(bed := write(tmp_path))
    assert genotypes.markers.loc["rs21"].tolist() == ["X", 2100, "T", "C"]
    assert pd.isna(genotypes.markers.loc["rs0", "position"])
    np.testing.assert_allclose(genotypes.samples["PHENOTYPE"], Y)
    stored = dump_table(from_frame(genotypes))
    for own in genotypes, *(lassoband.read_table(io.BytesIO(c)) for c in (zipped(bed), stored)):
        pd.testing.assert_frame_equal(own.markers, genotypes.markers)
        np.testing.assert_array_equal(own.to_frame(), COUNTS)
    some = load_table(dump_table(from_frame(genotypes).take(np.array([9, 2, 80]))))
    np.testing.assert_array_equal(some.compact.matrix.read(slice(None)).T, COUNTS[[9, 2, 80]])


@given(st.integers(1, 70), st.integers(0, 100), st.booleans())
def test_moments_and_products_are_those_of_the_dense_columns(n, seed, is_sparse):
    rng = np.random.default_rng(seed)
    codes, rows = rng.choice(4, (6, n), p=[0.2, 0.1, 0.2, 0.5]), rng.permutation(n)[: 1 + n // 2]
    X = np.array([2, 7.5 if is_sparse else np.nan, 1, 0])[codes]
    matrix = TwoBits(pack(codes), np.arange(n))
    if is_sparse:
        matrix = from_sparse(sparse.coo_array(X.T), list("abcdef")).matrix
    matrix, X, vectors = matrix.take(rows), X[:, rows], rng.standard_normal((len(rows), 2))
    mean = np.nansum(X, axis=1) / np.isfinite(X).sum(axis=1).clip(1)
    centred, moments = np.nan_to_num(X - mean[:, None]), matrix.moments(slice(None))
    expected = [mean, np.vecdot(centred, centred), np.isfinite(X).sum(axis=1)]
    np.testing.assert_allclose(moments[:3], expected, atol=1e-9)
    products = matrix.products(slice(None), vectors, mean)
    np.testing.assert_allclose(products, centred @ vectors, atol=1e-4)


def test_a_fit_is_that_of_the_imputed_table_and_names_the_allele(tmp_path):
    genotypes = lassoband.read_table(write(tmp_path, np.full(83, -9)))
    traits = pd.DataFrame({"PHENOTYPE": Y, "PC1": np.sin(range(83)), "other": Y + 1}, IDS)[:2:-1]
    fit = lassoband.intervals(genotypes, "PHENOTYPE", traits=traits, adjust_for="PC*")
    frame = pd.DataFrame(COUNTS, IDS, NAMES)
    dense = lassoband.intervals(
        frame, "PHENOTYPE", traits=traits.iloc[:, :2], adjust_for="PC1", missing="impute"
    )
    pd.testing.assert_frame_equal(fit.table.iloc[:, :5], dense.table.iloc[:, :5])
    assert fit.dropped_rows == IDS[:3]
    assert fit.signals.loc["rs7", ["chromosome", "position", "allele"]].tolist() == ["1", 700, "T"]
    assert "on chromosome 1 at 700" in fit.found[0] and "each copy of T" in fit.found[0]
    assert "chromosome" not in dense.table
    alone = lassoband.intervals(genotypes, Y, "marginal")
    assert alone.result.results[0].options["background"]
    assert ("y1", "rs7") in lassoband.scan(genotypes, np.column_stack([Y, -Y])).table.index


def test_cases_and_controls_follow_the_coding_of_plink(tmp_path):
    status = np.where(np.median(Y) < Y, 2, 1)
    status[:2] = 0, -9
    fit = lassoband.intervals(lassoband.read_table(write(tmp_path, status)), "PHENOTYPE")
    assert (fit.result.model, fit.result.n, fit.result.outcome.event) == ("logistic", 81, "2")


def test_ids_that_repeat_get_names_of_their_own(tmp_path):
    bed = write(tmp_path, sid=[".", "a", "a", *NAMES[3:]], iid=["1"] * 83, fid=IDS)
    genotypes = lassoband.read_table(bed)
    assert genotypes.markers.index[1:3].tolist() == ["a:1:100:C:T", "a:1:200:C:T"]
    assert genotypes.samples.index[0] == "s0_1"


def without_last_line(text):
    return b"".join(text.splitlines(True)[:-1])


@pytest.mark.parametrize(
    ("suffix", "change", "said"),
    [
        (".bed", lambda bed: bed[:-5], "has 838 bytes.*need 843. It is cut short"),
        (".bed", lambda bed: b"", "does not start as PLINK's do"),
        (".bed", lambda bed: b"\x6c\x1b\x00" + bed[3:], "sample by sample"),
        (".bim", without_last_line, "39 markers.*do not belong together"),
        (".bim", lambda bim: bim[:-3], "bim file must have.*line 40 is cut short"),
        (".bim", lambda bim: b"CHR SNP CM BP A1 A2\n" + bim, "bim file must have"),
        (".fam", without_last_line, "more than the 82 samples"),
        (".fam", lambda fam: b"", "fam file must have"),
        (".fam", lambda fam: fam + b"0 x 0 0 0 ill\n", "Line 84.*'ill'"),
        (".fam", None, "Cannot find 'study.fam'"),
    ],
)
def test_files_that_do_not_fit_are_refused(tmp_path, suffix, change, said):
    file = write(tmp_path).with_suffix(suffix)
    file.write_bytes(change(file.read_bytes())) if change else file.unlink()
    with pytest.raises(InputError, match=said):
        lassoband.read_table(tmp_path / "study.bed")


def test_a_fam_file_and_a_bed_file_of_text_are_still_tables(tmp_path):
    assert len(lassoband.read_table(write(tmp_path).with_suffix(".fam"), header=0)) == 83
    (tmp_path / "peaks.bed").write_text("start\tend\n1\t5\n7\t9\n")
    assert lassoband.read_table(tmp_path / "peaks.bed")["end"].tolist() == [5, 9]


def test_an_estimator_takes_genotypes(tmp_path):
    genotypes = lassoband.read_table(write(tmp_path))
    model = lassoband.IntervalRegressor(missing="impute").fit(genotypes, Y)
    assert model.coef_.argmax() == 7 and model.score(genotypes, Y) > 0.3


def test_an_archive_needs_all_three_files(tmp_path):
    with pytest.raises(InputError, match="needs one bed, one bim and one fam"):
        parse_table(zipped(write(tmp_path), (".bed", ".bim")))


@pytest.mark.parametrize("limit", ["max_genotypes", "max_genotyped_samples", "max_compact_columns"])
def test_a_refusal_names_its_limit(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits(), limit, 30)
    with pytest.raises(LimitError, match=limit.upper()):
        lassoband.read_table(write(tmp_path))


def test_a_vcf_file_counts_each_alternative_allele():
    genotypes = lassoband.read_table(io.BytesIO(gzip.compress(VCF.encode())))
    expected = {
        "rs1": [1, 2, np.nan],
        "1:20:C:T": [1, 0, np.nan],
        "1:20:C:G": [1, 2, np.nan],
        "rs3": [2, 1, 0],
    }
    assert genotypes.markers["allele"].tolist() == ["G", "T", "G", "A"]
    assert genotypes.to_frame().fillna(-1).to_dict("list") == pd.DataFrame(expected).fillna(
        -1
    ).to_dict("list")


def test_a_vcf_file_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "cut.vcf").write_text(VCF[:-7])
    packed = gzip.compress((INPUTS / "calls.vcf").read_bytes())
    (tmp_path / "cut.vcf.gz").write_bytes(packed[:-40])
    for name in "cut.vcf", "cut.vcf.gz":
        with pytest.raises(InputError, match="damaged or cut short"):
            lassoband.read_table(tmp_path / name)

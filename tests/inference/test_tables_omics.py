"""What passes for data in the files of omics programs, and honest data that must not be stopped."""

import re

import numpy as np
import pandas as pd
import pytest

import lassoband
from lassoband import InputError
from lassoband.preparation.encode import encode, encode_arrays
from lassoband.tables import dump_table, load_table, parse_table
from lassoband_schemas.intervals import Analysis
from tests.public_data import shared_file
from tests.sample_tables import INPUTS, assert_same, example, notes, read, study

SAMPLES = [f"S{at:02}" for at in range(30)]
NUMBERS = study(30).select_dtypes("number")


def counts(seed=0, p=300, n=30, dispersion=2.0):
    """Skewed counts, with genes in rows and libraries of unequal depth."""
    rng = np.random.default_rng(seed)
    means = np.outer(rng.lognormal(2, 2.5, p), rng.lognormal(0, 0.7, n))
    values = rng.negative_binomial(dispersion, dispersion / (dispersion + means))
    return pd.DataFrame(values, [f"g{at}" for at in range(p)], [f"S{at:02}" for at in range(n)])


def problem_of(frame, y="y", traits=None, **fields):
    return encode_arrays(frame, y, Analysis(**fields), traits)


def test_a_gct_file_is_read_by_its_stated_layout():
    frame = example("annotated.gct", transpose=True)
    expected = pd.read_csv(INPUTS / "annotated.gct", sep="\t", skiprows=2, index_col=0)
    assert_same(frame, expected[SAMPLES].T)
    assert list(example("annotated.gct", transpose=True, labels="symbol"))[:2] == ["SYM0", "SYM1"]


def test_the_examples_of_annotation_are_named_and_can_be_left_out():
    with pytest.raises(InputError, match="annotation: 'row m/z', 'row retention time'"):
        example("mzmine.csv", transpose=True)
    assert example("mzmine.csv", transpose=True, keep="*Peak area").shape == (30, 40)
    with pytest.raises(InputError, match=re.escape("annotation: 'Wavelength (nm)'")):
        example("spectra_in_columns.csv", transpose=True)
    spectra = example("spectra_in_columns.csv", transpose=True, labels="Wavelength (nm)")
    assert (list(spectra.index), list(spectra)[:2]) == (SAMPLES, ["900.5", "904.5"])


ANNOTATIONS = {
    "position": lambda table, rng: rng.integers(1, 10**8, len(table)),
    "transcript size": lambda table, rng: rng.lognormal(7.5, 0.7, len(table)).round(),
    "baseMean": lambda table, rng: table.mean(axis=1),
    "pooled": lambda table, rng: table.sum(axis=1),
    "rank": lambda table, rng: np.arange(len(table)),
    "padj": lambda table, rng: rng.random(len(table)),
    "middle": lambda table, rng: table.median(axis=1),
    "peak": lambda table, rng: table.max(axis=1),
    "GWEIGHT": lambda table, rng: 1,
    "gc": lambda table, rng: rng.uniform(30, 70, len(table)).round(1),
}


@pytest.mark.parametrize("name", ANNOTATIONS)
@pytest.mark.parametrize("scale", [np.positive, np.log1p])
def test_annotation_is_found_whatever_its_name(name, scale):
    table = scale(counts() + 20 * (name == "padj"))
    table.insert(3, name, ANNOTATIONS[name](table, np.random.default_rng(1)))
    with pytest.raises(InputError, match=f"annotation: '{name}'\\."):
        read(table.to_csv(), transpose=True)
    assert len(read(table.to_csv(), transpose=True, real=name)) == 31


def test_p_values_among_log_ratios_are_annotation():
    rng = np.random.default_rng(0)
    table = counts() * 0 + rng.normal(size=(300, 30)).round(2)
    with pytest.raises(InputError, match="annotation: 'q'"):
        read(table.assign(q=rng.random(300)).to_csv(), transpose=True)


@pytest.mark.parametrize(("seed", "dispersion"), list(enumerate([0.1, 2, 100] * 2)))
def test_skewed_counts_are_not_stopped(seed, dispersion):
    table = counts(seed, p=1500, dispersion=dispersion)
    table["S03"] *= 30
    table["S04"] //= 30
    table["S05"] //= 10_000
    assert read(table.to_csv(), transpose=True).shape == (30, 1500)


@pytest.mark.parametrize(
    "name", ["eyedata.csv", "diabetes.csv", "gasoline.csv.xz", "growth.csv.xz"]
)
def test_public_data_are_not_stopped_either_way_round(name):
    frame = lassoband.read_table(shared_file(f"data/{name}")).rename(index="S{}".format)
    assert_same(read(frame.T.to_csv(), transpose=True), frame)


def test_blocks_of_columns_get_one_message():
    blocks = "same 12 samples: 'Peptides *', 'Intensity *', 'LFQ intensity *'"
    with pytest.raises(InputError, match=re.escape(blocks)):
        example("proteinGroups.txt", transpose=True)
    frame = example("proteinGroups.txt", transpose=True, keep="LFQ intensity *")
    assert frame.shape == (12, 8)
    assert frame.loc["LFQ intensity S00", "P00000"] == 12497304
    traits = pd.DataFrame({"y": np.arange(12.0)}, SAMPLES[:12][::-1])
    assert problem_of(frame, traits=traits).response.y.tolist() == list(range(11, -1, -1))


@pytest.mark.parametrize(
    ("first", "second", "factor"),
    [("{}_count", "{}_FPKM", 1), ("{}", "{}.Detection Pval", 1), ("a.{}", "b.{}", 1000)],
)
def test_other_kinds_of_blocks(first, second, factor):
    table = counts(n=8)
    both = table.rename(columns=first.format).join((table * factor).rename(columns=second.format))
    with pytest.raises(InputError, match="2 blocks of columns for the same 8 samples"):
        read(both.to_csv(), transpose=True)


@pytest.mark.parametrize("name", ["{group}_{at}", "P{at} {group}", "Intensity {group} {at}"])
@pytest.mark.parametrize("groups", [("tumour", "normal"), ("migration", "callus")])
def test_paired_samples_are_no_blocks(name, groups):
    names = [name.format(group=group, at=at) for group in groups for at in range(15)]
    assert list(read(counts().set_axis(names, axis=1).to_csv(), transpose=True).index) == names


@pytest.mark.parametrize(
    ("name", "column", "code", "count"),
    [("int_min.csv", "g0", -(2**31), 2)],
)
def test_the_examples_of_missing_codes(name, column, code, count):
    with pytest.raises(InputError, match=f"'{column}' has {code} in {count} .* missing_marks"):
        example(name)
    assert example(name, missing_marks=code)[column].isna().sum() == count
    assert (example(name, real=code)[column] == code).sum() == count


def with_cells(usual, cells):
    column = np.resize(np.array(usual, float), 30)
    column[5 : 5 + len(cells)] = cells
    return NUMBERS.assign(k=column)


@pytest.mark.parametrize(
    ("usual", "cells"),
    [
        (NUMBERS.y, [-9]),
        (NUMBERS.y, [-999.9]),
        (NUMBERS.y, [-3.4028235e38]),
        (NUMBERS.y, [-1e308]),
        (NUMBERS.y, [-99999.9]),
        (NUMBERS.y, [-1000, -1000]),
        (NUMBERS.age, [-3, -3, -2]),
        ([1, 2, 3, 4, 5], [-1, -1]),
        (NUMBERS.age, [999]),
        (NUMBERS.age, [-1, -1]),
        (NUMBERS.age * 1000, [-99]),
        ([1, 2, 3, 4, 5], [97, 98, 99]),
        ([0, 1, 2], [9, 9, 9]),
        ([0, 1], [9999] * 16),
    ],
)
def test_other_missing_codes(usual, cells):
    frame = with_cells(usual, cells)
    for text, transpose in ((frame.to_csv(), False), (frame.T.to_csv(), True)):
        with pytest.raises(InputError, match=r"'k' has .* a usual code"):
            read(text, transpose=transpose)


def test_a_code_in_a_dataframe_is_refused_if_its_column_is_used():
    frame = pd.read_csv(INPUTS / "plink.raw", sep=r"\s+", index_col="IID").iloc[:, 4:]
    X, y = frame.drop(columns="PHENOTYPE"), frame.PHENOTYPE
    for arguments in ((frame, "PHENOTYPE"), (X, y), (X, "PHENOTYPE", y), (frame, X.columns[0])):
        with pytest.raises(InputError, match=r"'PHENOTYPE' has -9 .*attrs\['real'\] = \[-9\]"):
            problem_of(*arguments)
    assert problem_of(frame, X.columns[0], exclude=["PHENOTYPE"]).names == list(X)[1:]
    frame.attrs["real"] = [-9]
    assert problem_of(X, frame.PHENOTYPE).response.y.min() == -9
    assert problem_of(example("plink.raw", real=-9), "PHENOTYPE").response.y.min() == -9


@pytest.mark.parametrize(
    ("usual", "cells"),
    [
        (NUMBERS.y, [-9.3, 250]),
        (NUMBERS.age, [99]),
        (NUMBERS.age, [1000]),
        (NUMBERS.y * 4, [-9]),
        ([0, 1], [-1, -1]),
        ([0, 1, 2], [-2, -2]),
        (NUMBERS.age, [-100, -100]),
        ([0, 1, 3], [9] * 7),
        ([0], [99]),
    ],
)
def test_real_outliers_are_not_stopped(usual, cells):
    frame = with_cells(usual, cells)
    assert_same(read(frame.to_csv()), frame)


def test_row_numbers_are_not_joined_on():
    genes = example("numbered_samples.tsv", transpose=True)
    with pytest.raises(InputError, match="labels='rat'"):
        problem_of(genes, traits=example("numbered_traits.csv"))
    problem = problem_of(genes, traits=example("numbered_traits.csv", labels="rat"))
    assert (
        problem.response.y.tolist()
        == pd.read_csv(INPUTS / "numbered_traits.csv").sort_values("rat").y.tolist()
    )
    assert problem.names == list(genes)


def test_labels_chooses_between_two_id_columns():
    traits = NUMBERS[["y"]].rename_axis("array").reset_index()[::-1]
    text = traits.set_axis([f"P{at}" for at in range(30)]).to_csv(index_label="patient")
    genes = NUMBERS.drop(columns="y").rename_axis(None)
    with pytest.raises(InputError, match="labels='array'"):
        problem_of(genes, traits=read(text))
    problem = problem_of(genes, traits=read(text, labels="array"))
    assert (problem.response.y.tolist(), problem.names) == (NUMBERS.y.tolist(), list(genes))


@pytest.mark.parametrize("name", ["#SampleID", "sample_name", "tube", ""])
def test_ids_that_look_like_decimals_keep_every_digit(name):
    frame = read((INPUTS / "decimal_ids.tsv").read_text().replace("#SampleID", name))
    assert (frame.index[0], frame.shape) == ("20417.000000130", (30, 7))
    genes = example("decimal_ids_features.tsv", transpose=True)
    problem = problem_of(genes, traits=example("decimal_ids_traits.csv")[::-1])
    assert problem.response.y.tolist() == frame.y.tolist()


def test_a_counters_totals_are_set_aside():
    frame = example("htseq.tsv", transpose=True)
    assert list(frame) == [f"GENE{at}" for at in range(6)]
    assert "totals: '__no_feature'" in notes(frame)
    assert list(read(NUMBERS.assign(N_unmapped=NUMBERS.age).to_csv())) == list(NUMBERS)


def test_the_sum_of_all_genes_is_set_aside_whatever_its_name():
    table = counts(p=40)
    text = pd.concat([table, table.sum().to_frame("depth").T]).to_csv()
    assert_same(read(text, transpose=True), table.T)
    assert "depth" in read(text, transpose=True, real="depth")


@pytest.mark.parametrize("name", ["Sem", "N", "CV", "Max"])
def test_a_last_sample_with_a_summarys_name_is_kept(name):
    frame = NUMBERS.rename(index={"S29": name})
    assert_same(read(frame.to_csv()), frame)
    assert_same(read(frame.T.to_csv(), transpose=True), frame)


def test_true_summaries_are_set_aside():
    rows = NUMBERS.agg(["sem", "std", "count", "median", "mean"]).round(2)
    assert_same(read(pd.concat([NUMBERS, rows]).to_csv()), NUMBERS)


@pytest.mark.parametrize(("has_ids", "name"), [(True, "S29"), (False, "line 31")])
def test_a_last_row_of_means_is_named(has_ids, name):
    frame = NUMBERS.copy()
    frame.iloc[-1] = frame[:-1].mean()
    with pytest.raises(InputError, match=f"means or totals.*'{name}' in real"):
        read(frame.to_csv(index=has_ids))
    assert len(read(frame.to_csv(index=has_ids), real=name)) == 30


def test_traits_in_the_file_are_used_when_named():
    geo = example("series_matrix.txt", transpose=True)
    problem = problem_of(geo, "score")
    assert (problem.response.y[:2].tolist(), problem.names) == (
        [1.19, -0.92],
        [f"g{at}" for at in range(6)],
    )
    gct = example("sample_annotation.gct", transpose=True)
    assert gct.dose_unit.isna().tolist() == [True] * 3 + [False] * 27
    assert problem_of(gct, "p0").names == ["p1", "p2", "p3", "p4", "p5"]
    assert "dose_unit" in problem_of(gct, "p0", adjust_for=["dose_unit"], missing="drop_rows").names


def test_geo_traits_need_not_line_up():
    text = (
        '!Sample_characteristics_ch1\t"age: 41"\t"sex: F"\t"age: 7"\n'
        '!Sample_characteristics_ch1\t"sex: M"\t"stay: 4 days"\t"stay: 5"\n'
        "ID_REF\tA\tB\tC\ng1\t1.5\t2\t3\ng2\t4\t5.5\t6\n"
    )
    frame = read(text, transpose=True)[["age", "sex"]]
    assert frame.to_csv(header=False).split() == ["A,41.0,M", "B,,F", "C,7.0,"]


def test_a_line_of_types():
    frame = example("qiime_metadata.tsv")
    assert (list(frame.index), frame.loc["S01"].tolist()) == (SAMPLES, ["gut", 5.25, 3])
    typed = read("id,plate,y\nstring,factor,numeric\na,01,2.5\nb,02,3\nc,01,4\n")
    assert typed.to_dict("list") == {"plate": ["01", "02", "01"], "y": [2.5, 3, 4]}


def test_a_level_called_na():
    frame = example("level_na.csv", text="region")
    assert problem_of(frame).names[-2:] == ["region[EU]", "region[NA]"]
    assert example("level_na.csv", text="region", missing_marks="NA").region.isna().sum() == 10


def test_a_repeated_gene_symbol():
    text = "symbol,probe,A,B,C\nTP53,p1,1.5,2,3\nEGFR,p2,4,5,6\nTP53,p3,7,8,2\n"
    with pytest.raises(InputError, match=r"'symbol'.* 'TP53', first in line 2 and line 4"):
        read(text, transpose=True)
    assert list(read(text, transpose=True, number_repeats=True)) == ["TP53", "EGFR", "TP53 (2)"]
    assert list(read(text, transpose=True, labels="probe")) == ["p1", "p2", "p3"]


def test_keep_and_skip_take_patterns():
    frame = read(study().to_csv(), keep=["y", "gene*"], skip="*3")
    assert_same(frame, study()[["y", "gene 0", "gene 1", "gene 2"]])


def test_a_dropped_row_without_an_id_is_listed_by_its_line():
    text = "A title\n" + with_cells([1, 2, 3], [np.nan]).to_csv(index=False).replace(
        "\n", "\n\n", 1
    )
    table = load_table(dump_table(parse_table(text.encode())))
    assert encode(table, "y", Analysis(missing="drop_rows")).dropped_rows == ["line 9"]

"""A file as people save it gives the clean file's table."""

import bz2
import csv
import datetime
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import lassoband
from lassoband.tables import Table, dump_table, load_table, parse_table
from tests.public_data import shared_file
from tests.sample_tables import assert_same, notes, read, rows_of, study, xlsx

CLEAN = study()
CSV = CLEAN.to_csv(lineterminator="\n")
NUMBERS = CLEAN.select_dtypes("number")


def parquet(frame):
    file = io.BytesIO()
    pl.DataFrame(frame.reset_index().to_dict("list")).write_parquet(file)
    return file.getvalue()


SAVED = {
    "BOM": CSV.encode("utf-8-sig"),
    "UTF-16": CLEAN.to_csv(sep="\t").encode("utf-16"),
    "Windows-1252": CSV.encode("cp1252"),
    "decomposed accents": CSV.replace("ü", "u\u0308", 1),
    "old Mac lines": CSV.replace("\n", "\r"),
    "pipes": CLEAN.to_csv(sep="|"),
    "gzip": gzip.compress(CSV.encode()),
    "bzip2": bz2.compress(CSV.encode()),
    "quick bzip2": bz2.compress(CSV.encode(), 1),
    "xz": lzma.compress(CSV.encode()),
    "Parquet": parquet(CLEAN),
    "stored": dump_table(parse_table(CSV.encode())),
    "xlsx": xlsx(data=rows_of(CLEAN)),
    "xlsx of text": xlsx(data=[list(map(str, row)) for row in rows_of(CLEAN)]),
    "xlsx with a cover": xlsx(about=[["Study"], ["by", "lab"]], data=rows_of(CLEAN)),
    "xlsx off the corner": xlsx(data=[["Study"], [], *([None, *row] for row in rows_of(CLEAN))]),
    "sep line": "sep=;\n" + CLEAN.to_csv(sep=";"),
    "export details": "Exported,2024-01-02\nVersion,1.2\n" * 15 + "\n" + CSV,
    "comments": "# counts, filtered; see the lab book\n" * 60 + CSV,
    "groups above the names": ",,Clinical,,,Expression,,,\n" + CSV,
    "empty rows": CSV.replace("S05", "\n,,,,,,,,\n  \nS05") + ",,,,,,,,\n\n",
    "empty columns": CSV.replace("\n", ",,\n"),
    "spaces after commas": CSV.replace(",", ", ").replace("Lyon,  FR", "Lyon, FR"),
    "two spaces before quotes": CSV.replace(',"', ',  "'),
    "uneven separators at the ends": CSV.replace("\nS0", ",\nS0").replace("\nS2", ",,\nS2"),
    "minus signs": CSV.replace("-", "−"),
    "footnotes": CSV + "\nSource: the lab\n* two samples were rerun,,,,,,,,\n",
    "total and mean": CSV + "Total,1,2,,,3,4,5,6\nMean,1,2,,,3,4,5,6\nSD,1,2,,,3,4,5,6\n",
    "mean, with its count, and CV": CSV + "Mean (n=24),1,2,,,3,4,5,6\nCV%,1,2,,,3,4,5,6\n",
    "min and max": CSV
    + NUMBERS.agg(["min", "max"]).reindex(columns=list(CLEAN)).to_csv(header=False),
    "a level pasted with an unseen space": CSV.replace(",male", ",male\u200b", 1),
    "total without a label": CSV
    + CLEAN.sum(numeric_only=True).reindex(CLEAN.columns).to_frame("").T.to_csv(header=False),
    "levels typed in other ways": CSV.replace(",male", ",Male ", 1).replace(",male", ",male.", 1),
    "pandas' index and ids": CLEAN.reset_index().to_csv(),
    "write.csv": CLEAN.rename_axis("").to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write.table": CLEAN.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
    "write.table with tabs": CLEAN.to_csv(sep="\t", index_label=False),
    "write.table with row numbers and ids": CLEAN.reset_index().to_csv(sep="\t", index_label=False),
    "write.table with the ids twice": CLEAN.reset_index()
    .set_axis(CLEAN.index)
    .to_csv(index_label=False),
    "twice through R": CLEAN.reset_index().rename_axis("X").reset_index().to_csv(),
    "ids in the last column": CLEAN.assign(animal=CLEAN.index).to_csv(index=False),
}


@pytest.mark.parametrize("manner", SAVED)
def test_a_saved_file_gives_the_clean_table(manner):
    assert_same(read(SAVED[manner]), CLEAN)


@settings(max_examples=40)
@given(
    frame=st.sampled_from(
        [CLEAN, NUMBERS, NUMBERS[["y"]], CLEAN.head(4), study(genes=60), CLEAN.assign(k="a;b|c")]
    ),
    sep=st.sampled_from(",;\t "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Trial, 2024; the final one", "padded"]),
)
def test_dialects_combine_freely(frame, sep, decimal, quoting, encoding, ending, title):
    text = frame.to_csv(sep=sep, decimal=decimal, quoting=quoting, lineterminator=ending)
    if title == "padded":
        text = f"Trial{sep * frame.shape[1]}{ending}{text}"
    elif title:
        text = f'"{title}"{ending * 2}{text}'
    assert_same(read(text.encode(encoding)), frame)


@given(st.lists(st.floats(allow_nan=False), min_size=6, max_size=30))
def test_numbers_keep_every_digit(values):
    text = "y,x\n" + "".join(f"{value!r},{row}.5\n" for row, value in enumerate(values))
    real = [value for value in values if np.isfinite(value)]  # some look like codes for missing
    assert read(text, real=real)["y"].tolist() == values


@given(st.text("µ°±²éüßñ€–αβΔ≥中", min_size=1, max_size=6))
def test_names_in_any_script_are_kept(name):
    assert read(f"y,{name}\n1.5,2\n3,4\n").columns[1] == name


@given(st.lists(st.text('ab ,;"\n', max_size=5).map("n{}n".format), min_size=4, max_size=4))
def test_quoted_cells_are_split_as_they_were_written(cells):
    frame = pd.DataFrame({"a": cells[:2], "y": [1.5, 2], "b": cells[2:], "x": [3, 4.5]})
    for sep in ", ":
        saved = read(frame.to_csv(sep=sep, index=False), separator=sep, text=["a", "b"])
        assert_same(saved, frame)


def test_the_notes_say_how_the_file_was_read():
    text = "My trial\n" + CLEAN.to_csv(sep=";", decimal=",") + "Total;1;2;;;3;4;5;6\n\nDraft\n"
    assert read(gzip.compress(text.encode("cp1252"))).attrs["notes"] == [
        "Unpacked from gzip.",
        "Read as semicolon-separated CP1252 text, with decimal commas.",
        "The header is line 2; the text above was set aside: 'My trial'.",
        "The text from line 29 on was set aside: 'Draft'.",
        "The summary in line 27 was set aside: 'Total'.",
        "Column 'sample' labels the rows, and is not a predictor.",
    ]


def test_each_guess_has_an_override():
    text = (
        "about\nthis\nid:y:дата:plate:note\n007:1,250:n.d.:01:3\n008:-999:2,5:02:x\n009:2:3:01:4\n"
    )
    options = {"encoding": "cp1251", "separator": ":", "decimal": ",", "header": 3}
    options |= {"missing_marks": ["n.d.", -999], "text": "plate", "skip": "note"}
    frame = read(text.encode("cp1251"), **options)
    assert list(frame.index) == ["007", "008", "009"]
    assert frame["plate"].tolist() == ["01", "02", "01"]
    np.testing.assert_equal(frame[["y", "дата"]].values, [[1.25, np.nan], [np.nan, 2.5], [2, 3]])
    assert read("1.5,2\n3,4\n", header=0).to_dict("list") == {"x1": [1.5, 3], "x2": [2, 4]}
    assert list(read(xlsx(a=rows_of(CLEAN), b=rows_of(NUMBERS)), sheet="B")) == list(NUMBERS)


@pytest.mark.parametrize(
    "text",
    [
        "  y    a   b\n1.5    2  -3\n 10  0.5   4\n  2    7   8\n",
        "# y a b\n1.5 2 -3\n10 0.5 4\n2 7 8\n",
        "# y,a,b\n1.5,2,-3\n10,0.5,4\n2,7,8",
        "A title in words\n\ny a b\n1.5 2 -3\n10 0.5 4\n2 7 8\n",
        ",y,a,b\n0,1.5,2,-3\n1,10,0.5,4\n2,2,7,8\n",
        "Mouse ID,y,a,b\n31,1.5,2,-3\n7,10,0.5,4\n12,2,7,8\n",
        "y,a,b,\n1.5,2,-3\n10,0.5,4,\n2,7,8,,\n",
    ],
)
def test_small_typed_files(text):
    assert read(text).to_dict("list") == {"y": [1.5, 10, 2], "a": [2, 0.5, 7], "b": [-3, 4, 8]}


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ('y,x\n0.5,"1,234.5"\n1,987\n', [1234.5, 987]),
        ('y,x\n0.5,"1,234"\n1,987\n', [1234, 987]),
        ("y;x\n0,5;1.234\n1;987\n", [1234, 987]),
        ("y;x\n0,5;1\u00a0234,5\n1;987\n", [1234.5, 987]),
        ("y;x\n1,125;8,123\n2,250;7,500\n", [8.123, 7.5]),
        ("y,x\n0.5,12.3%\n1,100%\n", [0.123, 1]),
        ("y,x\n0.5,TRUE\n1,false\n", [1, 0]),
        ("y,x\n0.5,１２\n1,1E3\n", [12, 1000]),
    ],
)
def test_numbers_in_dress(text, values):
    assert read(text)["x"].tolist() == values


@pytest.mark.parametrize("names", ["y,1377,1748", "id,1748,1377", "0,1,2", ",400.5,401.5"])
def test_numeric_headers_are_names(names):
    frame = read(f"A title\n{names}\n1,2.5,3\n2,4.5,1\n3,0.5,7\n")
    assert list(frame.columns[-2:]) == names.split(",")[1:]
    assert len(frame) == 3


def test_a_sheet_may_mix_true_numbers_and_text_with_commas():
    rows = [["y", "a", "b"], ["0,5", 8.123, "1,25"], ["1,5", 7.125, "2,5"]]
    assert read(xlsx(data=rows)).values.tolist() == [[0.5, 8.123, 1.25], [1.5, 7.125, 2.5]]


@pytest.mark.parametrize("name", ["Max", "Min", "SD"])
def test_a_last_sample_may_have_the_name_of_a_summary(name):
    for frame in (CLEAN, CLEAN[["sex", "site"]]):
        assert_same(read(frame.rename(index={"S23": name}).to_csv()), frame, labels=False)


def test_a_level_may_have_the_name_of_a_summary():
    frame = NUMBERS.assign(diet=["poor", "average", *["good", "poor"] * 11])
    assert_same(read(frame.to_csv(index=False)), frame, labels=False)


def test_a_title_with_a_comma_stands_above_a_table_of_text():
    frame = CLEAN[["sex", "site"]]
    assert_same(read("Cohort A, wave 2\n" + frame.to_csv()), frame)


@pytest.mark.parametrize("mark", [-99.9, "-99,9"])
def test_a_numeric_mark_holds_with_decimal_commas(mark):
    frame = read("y;x;snp\n0,5;-99,9;0/1\n1;2,5;./.\n", missing_marks=mark)
    assert frame.isna().values.tolist() == [[False, True, False], [False, False, True]]


def test_one_column_of_numbers_is_a_table():
    assert read("y\n1.5\n2\n-3\n")["y"].tolist() == [1.5, 2, -3]
    assert read(NUMBERS["y"].rename_axis(None).to_csv())["y"].equals(NUMBERS["y"])


@pytest.mark.parametrize("levels", ["AA Aa aa", "<30 30-60 >60", "None mild", "+ -", "1a 2b 3c"])
def test_categories_stay_categories(levels):
    cells = levels.split() * 4
    assert read("y,x\n" + "".join(f"1,{cell}\n" for cell in cells))["x"].tolist() == cells


def test_measurements_with_the_names_of_ids_stay_predictors():
    frame = read("y,IDS,NO,index,obs\n1,5,3,0.25,1.5\n2,9,8,0.75,2.5\n3,7,1,0.5,3\n")
    assert list(frame) == ["y", "IDS", "NO", "index", "obs"]


def test_late_cells_count_like_early_ones():
    rows = "".join(f"{row},1,\n" for row in range(40_000))
    frame = read(f"y;x;note\n{rows.replace(',', ';')}7;0,5;café\n".encode("cp1252"))
    assert frame.iloc[-1].tolist() == [7, 0.5, "café"]


def test_a_separator_of_several_bytes():
    frame = CLEAN.assign(site=CLEAN.site + " §1")
    assert_same(read(frame.to_csv(sep="§"), separator="§"), frame)


def test_rows_keep_their_lines_after_cells_of_several_lines():
    table = parse_table(b'y,k\n1.5,"a\n\nb"\n\n2,5" nail\n ,\n3,5" nail')
    assert table.lines == [2, 6, 8]


def test_a_last_cell_of_two_lines_is_no_footnote():
    assert read('y,x,k\n1.5,2,a\n3,4,a\n5,6,"b\nand more"\n')["k"].iloc[-1] == "b\nand more"


def test_formulas_and_markup_stay_names():
    names = ["y", "=1+1", "<b>x</b>", 'a "b"', "two\nlines"]
    assert list(read(NUMBERS.iloc[:, :5].set_axis(names, axis=1).to_csv())) == names


@pytest.mark.parametrize("save", [pd.DataFrame.to_csv, lambda frame: xlsx(data=rows_of(frame))])
def test_variables_in_rows(save):
    assert_same(read(save(CLEAN.T.rename_axis("variable")), transpose=True), CLEAN)


@pytest.mark.parametrize("label", [None, False])
@pytest.mark.parametrize("first", ["sex", "y"])
def test_a_first_variable_with_words_is_not_the_header(first, label):
    frame = CLEAN[[first, "age", "gene 0", "gene 1"]].reset_index(drop=True).astype(object)
    frame.iloc[3, 0] = "n.d."
    turned = read(frame.T.to_csv(index_label=label), transpose=True, missing_marks="n.d.")
    assert list(turned) == list(frame)
    assert turned[first].isna().tolist() == [row == 3 for row in range(24)]


GENES = NUMBERS.T.rename_axis("gene")
ANNOTATED = GENES.assign(Description="a protein", Chr=[1, 2, 2, "X", 3, 4], Length=1500)
EXPRESSION_FILES = {
    "GCT": "#1.2\n6\t24\n" + ANNOTATED.to_csv(sep="\t"),
    "featureCounts": '# Program:featureCounts; Command:"a" "b"\n' + ANNOTATED.to_csv(sep="\t"),
    "GEO": '!Series_title\t"A study"\n'
    + ("!Sample_status" + '\t"Public"' * 24 + "\n") * 30
    + "!series_matrix_table_begin\n"
    + GENES.to_csv(sep="\t", quoting=csv.QUOTE_NONNUMERIC)
    + "!series_matrix_table_end\n",
    "BIOM": "# Constructed from biom file\n" + GENES.rename_axis("#OTU ID").to_csv(sep="\t"),
    "ids as a variable": NUMBERS.reset_index().T.to_csv(),
    "with a mean": GENES.assign(Mean=GENES.mean(axis=1)).to_csv(),
    "with pandas' index": GENES.reset_index().to_csv(),
    "Parquet": parquet(GENES),
}


@pytest.mark.parametrize("kind", EXPRESSION_FILES)
def test_expression_matrices(kind):
    assert_same(read(EXPRESSION_FILES[kind], transpose=True), NUMBERS)


def test_genes_that_excel_made_dates_are_noted():
    rows = rows_of(CLEAN)
    rows[0][-1] = datetime.date(2024, 9, 2)
    assert "SEPT2: '2024-09-02'" in notes(read(xlsx(data=rows)))


def test_a_stored_table_keeps_everything():
    table = parse_table(CSV.replace("female", "", 1).encode())
    loaded = load_table(dump_table(table))
    pd.testing.assert_frame_equal(loaded.to_frame(), table.to_frame())
    assert (loaded.describe("a"), loaded.ids) == (table.describe("a"), ["sample"])


def test_the_first_stored_format_still_opens():
    header = (
        b'{"version":1,"n_rows":2,"order":"C","names":["a","k","b"],"levels":{"k":["u","v"]},'
        b'"labels":["S1","S2"],"label_name":"id","ids":["id"],"flaws":{},"response":null,"notes":[]}'
    ).ljust(176)
    values = np.array([1, 2, 3, 4, 1, 0], "<f8").tobytes()
    frame = read(b"\x89lassoband table" + (176).to_bytes(8, "little") + header + values)
    assert frame.reset_index().values.tolist() == [["S1", 1, "v", 2], ["S2", 3, "u", 4]]


@pytest.mark.parametrize("name", ["eyedata", "diabetes"])
def test_public_data_read_as_in_pandas(name):
    path = shared_file(f"data/{name}.csv")
    expected = pd.read_csv(path)
    frame = lassoband.read_table(path)
    assert list(frame) == list(expected)
    np.testing.assert_allclose(frame, expected, rtol=1e-14)


LINEAGE = ["k__Bacteria", "p__Firmicutes", "c__Clostridia", "o__Clostridiales", "g__Blautia"] * 2


@pytest.mark.parametrize("sep", ",\t")
@pytest.mark.parametrize("between", [";", "; ", "|", " "])
def test_long_names_with_separators_in_them_are_kept_whole(sep, between):
    taxa = study(genes=12).filter(like="gene")
    taxa.columns = [between.join([*LINEAGE, f"s__{at}"]) for at in range(12)]
    assert_same(read(taxa.T.to_csv(sep=sep), transpose=True), taxa)


@given(
    arrays(float, (3, 5), elements=st.integers(-129, 128).map(float)),
    st.floats(),
    st.sampled_from("CF"),
)
def test_narrowing_a_stored_table_changes_no_number(numbers, odd, order):
    numbers[-1, 1] = odd
    table = Table(list("abcdef"), np.array(numbers, order=order), {"c": np.arange(3.0)})
    loaded = load_table(dump_table(table))
    np.testing.assert_array_equal(loaded.numbers, numbers)
    assert loaded.column("c").tolist() == [0, 1, 2]


def test_genotypes_are_stored_in_a_byte_each():
    numbers = np.random.default_rng(0).integers(0, 3, (1001, 99)).astype(float)
    numbers[:, 0] += 0.1
    numbers[-1, -1] = np.nan
    stored = dump_table(Table([f"m{j}" for j in range(99)], numbers))
    assert len(stored) < 1.2 * numbers.size
    np.testing.assert_array_equal(parse_table(stored).numbers, numbers)

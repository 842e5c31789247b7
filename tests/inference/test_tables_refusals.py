"""A file that is wrong, ambiguous or too large gets a message that names the cause."""

import gzip
import io
import re
import sys
import zipfile

import openpyxl
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lassoband
from lassoband import InputError
from lassoband_schemas.errors import LimitError
from lassoband_schemas.limits import limits
from tests.sample_tables import read, rows_of, study, xlsx, zipped

CLEAN = study()
CSV = CLEAN.to_csv(lineterminator="\n")


def with_cell(value, column="age"):
    frame = CLEAN.astype(object)
    frame.loc["S02", column] = value
    return frame


def parquet(**columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


REFUSED = [
    (with_cell("<0.1").to_csv(), "'age' holds numbers, but line 4 has '<0.1'"),
    (with_cell("#DIV/0!").to_csv(), "line 4 has '#DIV/0!'"),
    (xlsx(data=rows_of(with_cell("#DIV/0!"))), "row 4 has '#DIV/0!'"),
    (with_cell("1,234", "y").to_csv(), "line 4 has '1,234'"),
    (with_cell("1,5", "y").to_csv(sep=";"), "line 4 has '1,5'"),
    (with_cell("1.5", "y").to_csv(sep=";").replace(".", ",").replace(";1,5;", ";1.5;"), "'1.5'"),
    (CLEAN.assign(age=["ND"] * 20 + [1, 2, 3, 4]).to_csv(), "line 2 has 'ND'"),
    (CLEAN.assign(age=["ND", "BLQ", "n.q.", 0.5, "ND", 0.7] * 4).to_csv(), "line 2 has 'ND'"),
    (CLEAN.assign(y=CLEAN.y.map("{}mg".format)).to_csv(), "line 2 has '0.126mg'"),
    (CLEAN.assign(sex=["M", "F", "m"] * 8).to_csv(), "differ only in case: 'M', 'm'"),
    (study(genes=30).astype(str).replace(r"^8\..*", "n.d.", regex=True).to_csv(), "'n.d.'"),
    (CSV + CSV, "line 26 has 'y'"),
    (CSV.replace("age", "y"), "repeated: 'y'"),
    (CSV.replace("age", ""), "Column 3 has values but no name"),
    (CSV.replace("age,", ""), "too long: it has 9 cells, but the header has 8"),
    (CSV.replace("S03,", ""), "Line 5, which starts with"),
    (CSV[:-30], "Line 25, which starts with 'S23"),
    (CSV.replace("S03,", '"S03,'), "Line 5 cannot be split"),
    (CSV.replace("S00", ",kg,years,,,TPM,TPM,TPM,TPM\nS00"), "Line 2 holds words, such as units"),
    (CSV.split("\n", 1)[1], "header=0 if it has none"),
    ("5,3,9\n1,8,2\n7,7,4\n", "header=0 if it has none"),
    ("f,50,31\nm,12,80\nf,77,45\n", "header=0 if it has none"),
    ("id,y\n1,0.5,7\n2,1.5,8\n3,2.5,9\n", "too long"),
    (CSV.replace("S00", "Mean"), "Line 2 is called 'Mean', like a summary"),
    (CSV.replace("S11", "Control mean").replace("S23", "Total"), "'Control mean', like a summary"),
    (CSV.replace("S07", "Subtotal").replace("S15", "Subtotal"), "Line 9 is called 'Subtotal'"),
    (xlsx(data=[[line] for line in CSV.splitlines()]), "If each row is one cell"),
    ("y,x\n1,1,5\n1,2,5\n2,3,5\n", "too long"),
    ("y;x\n1;1.234\n2;987\n", "'1.234' could mark decimals or thousands"),
    ("y\tx\n1\t1,234\n2\t5,678\n", "'1,234' could mark decimals or thousands"),
    ("y:x\n1:2\n3:4\n", "No separator"),
    ("y,x\n", "no rows"),
    (" \n\n", "empty"),
    (b"", "empty"),
    (CSV.encode("utf-16-le"), "give its encoding"),
    (gzip.compress(CSV.encode())[:-20], "gzip file is damaged"),
    (xlsx(data=rows_of(CLEAN))[:-200], "xlsx file is damaged"),
    (xlsx(data=[]), "empty"),
    (zipped({"a.csv": CSV, "b.csv": CSV}), "zip archive must hold one file"),
    (b"\xd0\xcf\x11\xe0" + bytes(600), "xls or a password"),
    (parquet(y=[1.0])[:-12], "Parquet file is damaged"),
    (parquet(y=[[1.0]]), "lists or records"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_the_message_names_the_cause(content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read(content)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sheet": "a"}, "sheet: this is a text file"),
        ({"encoding": "ascii"}, "not ascii text"),
        ({"encoding": "base64"}, "not base64 text"),
        ({"separator": ",,"}, "one character"),
        ({"header": 99}, "empty from line 99"),
        ({"text": "aeg"}, "nearest names are 'age'"),
        ({"sep": ","}, "sep: unknown"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        read(CSV, **options)


def test_a_stray_cell_of_a_transposed_file_is_named():
    with pytest.raises(InputError, match="'age' holds numbers, but sample 'S02' has '<5'"):
        read(with_cell("<5").T.to_csv(), transpose=True)


def test_a_mean_among_the_samples_of_a_transposed_file_is_named():
    with pytest.raises(InputError, match="'Control mean' is named like a summary"):
        read(CLEAN.rename(index={"S11": "Control mean"}).T.to_csv(), transpose=True)


def test_half_a_character_is_refused():
    with pytest.raises(InputError, match="not utf-7 text"):
        read(b"y,+2AA-\n1,2\n3,4\n", encoding="utf-7")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv.*No such file"):
        lassoband.read_table(tmp_path / "absent.csv")


PIECES = [*',,,;\t "\n\n\n.#!-%\x1f\0', "1", "2.5", "1,234", "y", "id", "NA", "é", "Total"]


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40),
    st.booleans(),
    st.sampled_from([None, None, 0, 2]),
)
def test_any_text_gives_a_table_or_a_message(pieces, transpose, header):
    try:
        assert read("".join(pieces), transpose=transpose, header=header).shape[0] > 0
    except InputError as error:
        assert str(error)


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(limits(), "max_upload_bytes", 3_000_000)
    monkeypatch.setattr(limits(), "max_cells", 1000)


@pytest.mark.parametrize(
    ("make", "setting"),
    [
        (lambda: gzip.compress(bytes(4_000_000)), "MAX_UPLOAD_BYTES"),
        (lambda: zipped({"xl/workbook.xml": bytes(4_000_000)}), "MAX_UPLOAD_BYTES"),
        (lambda: parquet(y=range(500), note=["a" * 10_000] * 500), "MAX_UPLOAD_BYTES"),
        (lambda: gzip.compress(b"a,b,c\n" + b"1,2,3\n" * 400_000), "MAX_CELLS"),
        (lambda: "a,b\n" + "1,2\n" * 2000, "MAX_CELLS"),
        (lambda: xlsx(data=rows_of(study(genes=50))), "MAX_CELLS"),
        (lambda: parquet(y=range(2000)), "MAX_CELLS"),
    ],
)
def test_limits_apply_after_decompression(small_limits, make, setting):
    with pytest.raises(LimitError, match=setting):
        read(make())


def test_a_design_at_the_limit_is_read(small_limits):
    assert read(study(n=20, genes=47).to_csv()).shape == (20, 51)


ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="memory is capped only on Linux")


@pytest.mark.parametrize("blank", [b"\n", b" \r\n", b",,\n"])
def test_blank_lines_count_towards_the_limit(blank):
    with pytest.raises(LimitError, match="blank line"):
        read(b"y,a,b\n1,2,3\n" + blank * 2**21 + b"4,5,6\n")


@ON_LINUX
def test_shared_strings_count_towards_the_limit():
    book = zipfile.ZipFile(io.BytesIO(xlsx(data=[["y"]])))
    rows = ("<row>" + '<c t="s"><v>0</v></c>' * 10 + "</row>") * 10_000
    parts = {name: book.read(name) for name in book.namelist()}
    parts["xl/sharedStrings.xml"] = f"<sst><si><t>{'a' * 32_000}</t></si></sst>"
    parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows}</sheetData></worksheet>"
    with pytest.raises(LimitError, match="repeat a long text"):
        read(zipped(parts))


@ON_LINUX
def test_a_far_cell_is_refused_before_its_rectangle_is_allocated():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ20000"] = "y", 1
    book.save(file)
    with pytest.raises(InputError, match="column ZZ and row 20,000"):
        read(file.getvalue())

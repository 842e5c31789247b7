"""Telling a file's format from its first bytes, and calling its reader."""

import bz2
import codecs
import errno
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any
from zipfile import ZipFile

from pyarrow import BufferReader

from lassoband.core.spool import Bytes, spooled
from lassoband.genotypes.plink import plink_members, read_archive
from lassoband.tables.files import typed
from lassoband.tables.files.arrange import arrange
from lassoband.tables.files.delimited import read_delimited
from lassoband.tables.files.genotypes import parse_vcf, usable_marks
from lassoband.tables.files.text import open_text
from lassoband.tables.files.workbook import read_sheet
from lassoband.tables.genotypes import from_genotypes
from lassoband.tables.stored import MAGIC, load_table
from lassoband.tables.table import Table
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d",
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "lassoband": re.escape(MAGIC),
    "Parquet": rb"PAR1[^ -~\t\r\n]|PAR1$",
    "Stata": rb"<stata_dta>|[h-s][\x01\x02]\x01\x00",
    "SPSS": rb"\$FL[23]@",
    "SAS": rb"\x00{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "R": rb"(RD[XA][23]\n)?(X\n\x00\x00\x00|A\n[23]\n\d{6}\n)",
    "npy": rb"\x93NUMPY",
    "VCF": rb"##fileformat=VCF",
}
_NOT_READ = {  # their first bytes, and how to convert them
    "HDF5": (rb"\x89HDF", 'anndata.read_h5ad("data.h5ad").to_df().to_parquet("data.parquet")'),
    "MATLAB": (rb"MATLAB \d\.\d MAT", 'writematrix(load("data.mat").X, "data.csv")'),
    "Matrix Market": (rb"%%MatrixM", 'numpy.save("X.npy", scipy.io.mmread("X.mtx").toarray())'),
    "PLINK bed": (rb"\x6c\x1b[\x00\x01]", "zip data.zip data.bed data.bim data.fam"),
    "pickle": (rb"\x80[\x02-\x05]", 'pandas.read_pickle("data.pkl").to_parquet("data.parquet")'),
    "BCF": (rb"BCF\x02", "bcftools view data.bcf -Oz -o data.vcf.gz"),
    "headless VCF": (rb"#CHROM\s+POS\s+ID\s", "add the first line ##fileformat=VCFv4.2"),
    "HapMap": (rb'"?rs[#.]?"?[\s,]"?alleles"?[\s,]', "save it as VCF in TASSEL"),
    "SomaScan ADAT": (rb"\^HEADER|!Checksum\s", 'write.csv(SomaDataIO::read_adat(file), "x.csv")'),
}
_PACKINGS: dict[str, Callable[[Any], Any]] = {
    "gzip": gzip.open,
    "bzip2": bz2.open,
    "xz": lzma.open,
    "zip": lambda file: _only_file(ZipFile(file)),
}
_WORKBOOK_PARTS = {"xl/workbook.xml": "xlsx", "xl/workbook.bin": "xlsb", "content.xml": "ods"}
_STATISTICAL = {"Stata": "dta", "SPSS": "sav", "SAS": "sas7bdat", "SAS transport": "xport"}
_MOST_PACKINGS = 2  # an rds file in a zip archive is packed twice


def parse(content: Bytes, options: ReadOptions, packings: tuple[str, ...] = ()) -> Table:
    start = bytes(content[:32]).removeprefix(codecs.BOM_UTF8)
    kind = next((kind for kind, magic in _MAGIC.items() if re.match(magic, start)), "text")
    if kind == "lassoband":
        _refuse_options(options, "a lassoband table", *ReadOptions.model_fields)
        return load_table(content, is_upload=True)
    for name, (magic, conversion) in _NOT_READ.items():
        if re.match(magic, start):
            raise InputError(f"This is a {name} file. Convert it first: {conversion}")
    archive = None
    if kind == "VCF":
        return from_genotypes(parse_vcf(content, options))
    if kind == "zip":
        with _blame("zip or xlsx"):
            archive = ZipFile(BufferReader(content))
        unpacked = sum(part.file_size for part in archive.infolist())
        enforce("max_upload_bytes", unpacked, "bytes after decompression")
        if plink_members(archive):
            with _blame("zip"):
                return from_genotypes(read_archive(archive, usable_marks(options)))
        kind = next(filter(None, map(_WORKBOOK_PARTS.get, archive.namelist())), kind)
    if kind in _PACKINGS:
        if len(packings) == _MOST_PACKINGS:
            raise InputError(f"The file is packed more than {_MOST_PACKINGS} times. Unpack it.")
        return parse(_unpack(content, kind), options, (*packings, kind))
    content = bytes(content)
    if kind == "text":
        _refuse_options(options, "a text file", "sheet")
        grid = read_delimited(open_text(content, options), options)
    elif kind in ("Parquet", "R", "npy", *_STATISTICAL):
        unusable = ["encoding"] * (kind not in _STATISTICAL)
        unusable += ["sheet"] * (kind not in ("R", "SAS transport"))
        _refuse_options(options, f"a file of {kind} data", "separator", "header", *unusable)
        with _blame(kind):
            grid = typed.frame_grid(_read_typed(content, kind, options), kind, options)
    else:
        _refuse_options(options, f"an {kind} file", "separator", "encoding")
        grid = read_sheet(content, archive, kind, options)
    table = arrange(grid, options)
    table.notes[:0] = [f"Unpacked from {' and '.join(packings)}."] * bool(packings)
    return table


def _read_typed(content: bytes, kind: str, options: ReadOptions) -> typed.Typed:
    if kind == "R":
        from lassoband.tables.files.r import read_r  # rdata is slow to import

        return read_r(content, options.sheet)
    if kind in _STATISTICAL:
        return typed.read_statistical(content, options, _STATISTICAL[kind])
    return typed.read_parquet(content) if kind == "Parquet" else typed.read_npy(content)


def _unpack(content: Bytes, kind: str) -> Bytes:
    """Only the reader of VCF takes its text from a file, so all else is unpacked into memory."""

    def pieces() -> Iterator[bytes]:
        total = 0
        with _blame(kind), _PACKINGS[kind](BufferReader(content)) as stream:
            while piece := stream.read(2**20):
                total += len(piece)
                enforce("max_upload_bytes", total, "or more bytes after decompression")
                yield piece

    rest, unpacked = pieces(), io.BytesIO()
    if re.match(_MAGIC["VCF"], first := next(rest, b"")):
        return spooled(chain([first], rest))
    unpacked.writelines(chain([first], rest))
    return unpacked.getvalue()


def _only_file(archive: ZipFile) -> Any:
    """Folders, and the hidden files that macOS adds, do not count."""
    names = [name for name in archive.namelist() if not re.search(r"(^|/)(\.[^/]*)?$", name)]
    if len(names) != 1:
        raise InputError(
            f"A zip archive must hold one file, not {name_some(names) or 'none'}. Unpack it."
        )
    return archive.open(names[0])


@contextmanager
def _blame(kind: str) -> Iterator[None]:
    """Each library has errors of its own, and a damaged file can raise any other too."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):  # no fault of the file
            raise
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise InputError(f"The {kind} file is damaged, or holds no plain table: {cause}") from error


def _refuse_options(options: ReadOptions, kind: str, *unusable: str) -> None:
    for option in options.model_dump(exclude_defaults=True):
        if option in unusable:
            raise InputError(f"{option}: this is {kind}, to which the option does not apply.")

"""PLINK's bed, bim and fam files. pandas reads the two of text, and NumPy maps the third."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import pandas as pd

from lassoband.core.compact import Compact
from lassoband.core.spool import spooled
from lassoband.genotypes import Genotypes
from lassoband.genotypes.markers import check_size, name_markers
from lassoband.genotypes.storage import TwoBits
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.limits import enforce, limits

SUFFIXES = ".bed", ".bim", ".fam"

MAGIC = b"\x6c\x1b\x01"
_NO_PHENOTYPE = {"-9", "NA", "na", "nan", "NaN", "."}
_FIELDS = 6


def read_plink(path: Path, marks: list[str]) -> Genotypes:
    """`path` is the bed file. `marks` are further marks of a missing phenotype."""
    bed, bim, fam = files = [path.with_suffix(suffix) for suffix in SUFFIXES]
    if absent := [file.name for file in files if not file.is_file()]:
        raise InputError(
            f"Cannot find {name_some(absent)} in {str(path.parent)!r}. A bed, "
            "a bim and a fam file belong together, under one name and in one folder."
        )
    calls = np.memmap(bed, np.uint8, "r") if bed.stat().st_size else np.empty(0, np.uint8)
    with bim.open("rb") as markers, fam.open("rb") as samples:
        return _assemble(np.asarray(calls), markers, samples, marks)


def plink_members(archive: ZipFile) -> list[str]:
    """The archive's bed, bim and fam files, or none if it has none of them."""
    shown = [name for name in archive.namelist() if not re.search(r"(^|/)\.[^/]*$", name)]
    found = sorted((name for name in shown if name.endswith(SUFFIXES)), key=lambda name: name[-4:])
    if found and found != [found[0][:-4] + suffix for suffix in SUFFIXES]:
        raise InputError(
            f"The zip archive holds {name_some(found)}. It needs one bed, one bim and one fam "
            "file, all under the same name."
        )
    return found


def read_archive(archive: ZipFile, marks: list[str]) -> Genotypes:
    bed, bim, fam = plink_members(archive)
    with archive.open(bed) as stream:
        calls = spooled(iter(lambda: stream.read(2**20), b""))
    with archive.open(bim) as markers, archive.open(fam) as samples:
        return _assemble(np.frombuffer(calls, np.uint8), markers, samples, marks)


def _assemble(bed: np.ndarray, bim: IO[bytes], fam: IO[bytes], marks: list[str]) -> Genotypes:
    if (start := bed[:3].tobytes()) != MAGIC:
        raise InputError(
            "The bed file lists its genotypes sample by sample, as very old ones do. Rewrite it: "
            "plink --bfile old --make-bed --out new"
            if start == MAGIC[:2] + b"\0"
            else "The bed file does not start as PLINK's do. It may be compressed, or be the "
            "text format of genome browsers that has the same name."
        )
    samples, on_samples = _read_samples(fam, marks)
    n, width = len(samples), -(-len(samples) // 4)
    check_size(n, max((len(bed) - 3) // width, 1))  # before the time that a long bim file takes
    markers, on_markers = _read_markers(bim)
    if len(bed) != (needed := 3 + width * len(markers)):
        cause = "It is cut short, or the" if len(bed) < needed else "The"
        raise InputError(
            f"The bed file has {len(bed):,} bytes, but the {n:,} samples in the fam file and the "
            f"{len(markers):,} markers in the bim file need {needed:,}. {cause} three files do not "
            "belong together."
        )
    packed = bed[3:].reshape(len(markers), width)
    _refuse_calls_past_the_samples(packed, n)
    note = (
        f"Read PLINK files of {n:,} samples and {len(markers):,} markers. Each marker counts the "
        "copies of the first allele in the bim file, which the result gives as `allele`."
    )
    compact = Compact(TwoBits(packed, np.arange(n)), markers)
    return Genotypes(compact, samples, [note, *on_markers, *on_samples])


def _refuse_calls_past_the_samples(packed: np.ndarray, n: int) -> None:
    """A fam file that lacks up to three lines leaves the size right. Spare bits are all alike."""
    if n % 4 and len(np.unique(packed[:: 1 + len(packed) // 1000, -1] >> 2 * (n % 4))) > 1:
        raise InputError(
            f"The bed file holds genotypes of more than the {n:,} samples in the fam file, so the "
            "files do not belong together. To leave samples out, use plink --remove."
        )


def _read_markers(bim: IO[bytes]) -> tuple[pd.DataFrame, list[str]]:
    kinds = {0: "str", 1: "str", 2: float, 3: np.int64, 4: "str", 5: "str"}
    with _blame("bim", "a chromosome, an id, a distance, a whole position and two alleles"):
        lines = _lines(bim, kinds, limits().max_compact_columns + 1)
    enforce("max_compact_columns", len(lines), "or more markers")
    return name_markers(lines[1], lines[0], lines[3], lines[4], lines[5])


def _read_samples(fam: IO[bytes], marks: list[str]) -> tuple[pd.DataFrame, list[str]]:
    with _blame("fam", "a family, an id, two parents, a sex and a phenotype"):
        lines = _lines(fam, str, limits().max_genotyped_samples + 1)
    enforce("max_genotyped_samples", len(lines), "or more samples in the genotypes")
    ids, notes = pd.Index(lines[1], name="IID"), []
    if not ids.is_unique:
        ids = pd.Index(lines[0] + "_" + lines[1], name="FID_IID")
        notes.append(f"Ids repeat between families, so samples are named like {ids[0]!r}.")
    if not ids.is_unique:
        raise InputError(f"The fam file lists {name_some(ids[ids.duplicated()])} twice.")
    columns = {"FID": pd.Categorical(lines[0]), "SEX": lines[4].map({"1": 1.0, "2": 2.0}).array}
    for at in range(_FIELDS - 1, lines.shape[1]):  # GEMMA allows further phenotypes
        name = "PHENOTYPE" + f"{at - _FIELDS + 2}" * (at >= _FIELDS)
        columns[name] = _phenotype(lines[at], marks)
    return pd.DataFrame(columns, ids), notes


def _phenotype(cells: pd.Series, marks: list[str]) -> np.ndarray:
    """Beside controls and cases that are coded 1 and 2, a 0 is missing too."""
    known = cells.where(~cells.isin([*_NO_PHENOTYPE, *marks]))
    values = np.array(pd.to_numeric(known, errors="coerce"), float)
    if len(stray := np.flatnonzero(np.isnan(values) & known.notna())):
        raise InputError(
            f"Line {stray[0] + 1} of the fam file has the phenotype {cells[stray[0]][:60]!r}, "
            "which is no number. If it stands for a missing one, list it in missing_marks."
        )
    values[values == -9] = np.nan
    if 2 in values and np.isin(values[~np.isnan(values)], (0, 1, 2)).all():
        values[values == 0] = np.nan
    return values


def _lines(file: IO[bytes], kinds: Any, most: int) -> pd.DataFrame:
    lines = pd.read_csv(
        file, sep=r"\s+", header=None, dtype=kinds, na_filter=False, quoting=3, nrows=most
    )
    if lines.shape[1] < _FIELDS:
        raise ValueError(f"its first line has {lines.shape[1]} fields")
    if len(short := np.flatnonzero(lines.iloc[:, -1] == "")):
        raise ValueError(f"line {short[0] + 1} is cut short")
    return lines


@contextmanager
def _blame(kind: str, fields: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OverflowError) as error:
        cause = str(error).strip()[:200]
        raise InputError(f"Each line of the {kind} file must have {fields}: {cause}.") from None

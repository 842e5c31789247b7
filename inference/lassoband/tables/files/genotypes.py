"""Genotype files by their names, and VCF in a process of its own."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

from lassoband.core.spool import Bytes
from lassoband.genotypes import Genotypes
from lassoband.genotypes.plink import MAGIC, read_plink
from lassoband.genotypes.vcf import read_vcf
from lassoband.tables.files.child import in_child
from lassoband_schemas.datasets import ReadOptions
from lassoband_schemas.errors import InputError, LimitError
from lassoband_schemas.limits import limits

_VCF_SUFFIXES = ".vcf", ".vcf.gz", ".vcf.bgz"
_READER_BYTES = 4 * 2**30  # beside the calls, of which the reader holds up to three copies
_VCF_BY_PLINK = "plink2 --vcf data.vcf --make-bed --out data"


def read_genotypes(path: Path, options: ReadOptions) -> Genotypes | None:
    """None if the file's name is not that of genotypes, or it is a bed file of text."""
    if not path.name.endswith((".bed", *_VCF_SUFFIXES)):
        return None
    try:
        with (path := path.expanduser()).open("rb") as file:
            start = file.read(2)
        if path.suffix != ".bed":
            usable_marks(options)
            return _read_vcf(path)
        is_plink = start == MAGIC[:2] or path.with_suffix(".bim").exists()
        return read_plink(path, usable_marks(options)) if is_plink else None
    except OSError as error:
        raise InputError(f"Cannot read {str(path)!r}: {error.strerror}.") from error


def parse_vcf(content: Bytes, options: ReadOptions) -> Genotypes:
    usable_marks(options)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "calls.vcf")).write_bytes(content)
        return _read_vcf(path)


def usable_marks(options: ReadOptions) -> list[str]:
    """The marks of a missing phenotype. No other option applies to genotypes."""
    for option in options.model_dump(exclude_defaults=True, exclude={"missing_marks", "name"}):
        raise InputError(f"{option}: these are genotypes, to which the option does not apply.")
    return options.common_marks + options.column_marks.get("PHENOTYPE", [])


def _read_vcf(path: Path) -> Genotypes:
    if not find_spec("cyvcf2"):
        raise InputError(f"VCF files cannot be read on Windows. Convert it first: {_VCF_BY_PLINK}")
    try:
        found = in_child(_READER_BYTES + limits().max_genotypes, read_vcf, str(path.resolve()))
    except ValueError as error:
        raise InputError(f"The VCF file is damaged or cut short: {error}") from None
    except MemoryError:
        raise LimitError(f"The VCF file fills the memory. Convert it: {_VCF_BY_PLINK}") from None
    if isinstance(found, InputError):
        raise found
    return found

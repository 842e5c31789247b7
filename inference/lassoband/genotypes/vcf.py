"""VCF files, plain or compressed, through cyvcf2 and htslib."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lassoband.core.compact import Compact
from lassoband.genotypes import Genotypes
from lassoband.genotypes.markers import check_size, name_markers
from lassoband.genotypes.storage import TwoBits, pack
from lassoband_schemas.errors import InputError

_CODES = np.array([3, 2, 0], np.uint8)  # PLINK's, for no, one and two copies
_MISSING_CODE, _UNKNOWN, _ABSENT = 1, -1, -2  # the last two are cyvcf2's, for an allele
_CHECKED_EVERY = 1024  # markers


class _Calls(NamedTuple):
    samples: list[str]
    markers: list[tuple[Any, ...]]  # each one's id, and then its `MARKER_FIELDS`
    packed: bytearray


def read_vcf(path: str) -> Genotypes | InputError:
    """An error is returned, so that it can leave the process in which this runs."""
    try:
        calls = _read_calls(path)
        check_size(n := len(calls.samples), p := len(calls.markers))
    except InputError as error:
        return error
    markers, notes = name_markers(*zip(*calls.markers, strict=True))
    packed = np.frombuffer(calls.packed, np.uint8).reshape(p, -1)
    note = (
        f"Read a VCF file of {n:,} samples and {p:,} markers. Each marker counts the copies of one "
        "alternative allele in the calls (GT), which the result gives as `allele`."
    )
    samples = pd.DataFrame(index=pd.Index(calls.samples, name="IID"))
    return Genotypes(Compact(TwoBits(packed, np.arange(n)), markers), samples, [note, *notes])


def _read_calls(path: str) -> _Calls:
    from cyvcf2 import VCF

    records = VCF(path)
    calls = _Calls(list(records.samples), [], bytearray())
    check_size(len(calls.samples), 1)
    for done, record in enumerate(records):
        if "GT" not in record.FORMAT:
            raise InputError(
                f"The VCF record at {record.CHROM}:{record.POS} has no calls (GT). Make them from "
                "its dosages: plink2 --vcf data.vcf dosage=DS --make-bed --out data"
            )
        alleles = record.genotype.array()[:, :-1].T
        if len(alleles) > 2:
            raise InputError(
                f"The VCF record at {record.CHROM}:{record.POS} has calls of {len(alleles)} "
                "alleles. Give such dosages as a table, with a column for each marker."
            )
        first, second = alleles[0], np.where(alleles[-1] == _ABSENT, alleles[0], alleles[-1])
        for number, allele in enumerate(record.ALT or ["."], 1):
            codes = _CODES[(first == number).view(np.int8) + (second == number)]
            codes[np.minimum(first, second) <= _UNKNOWN] = _MISSING_CODE
            calls.packed.extend(pack(codes).data)
            calls.markers.append((record.ID or ".", record.CHROM, record.POS, allele, record.REF))
        if done % _CHECKED_EVERY == 0:
            check_size(len(calls.samples), len(calls.markers))
    return calls

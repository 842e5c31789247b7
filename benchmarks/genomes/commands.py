"""Other programs, and ours, as commands in a folder of PLINK files."""

import gzip
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd

from lassoband.core.arrays import Floats

EXAMPLES = Path("/usr/share/doc/gemma/example")  # from Debian's gemma-doc


class Cost(NamedTuple):
    seconds: float  # of CPU
    gigabytes: float  # at the peak, with any mapped file

    def cells(self) -> list[str]:
        return [f"{self.seconds:.1f}", f"{self.gigabytes:.2f}"]


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)


def timed(command: list[str], folder: Path) -> Cost:
    with (folder / "log").open("w") as log:
        child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        _, status, used = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError((folder / "log").read_text()[-2000:])
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9)


def fit(bed: Path, *more: str) -> Cost:
    """It leaves the signals in loci.csv."""
    command = [sys.executable, "-m", "lassoband_service.cli", "fit", bed.name, "-r", "PHENOTYPE"]
    return timed([*command, "--signals", "loci.csv", *more], bed.parent)


def gemma_kinship(bed: Path) -> Cost:
    return timed(["gemma", "-bfile", bed.stem, "-gk", "2", "-o", "k"], bed.parent)


def gemma_tests(bed: Path) -> tuple[pd.DataFrame, Cost]:
    options = "-k", "output/k.sXX.txt", "-lmm", "1", "-o", "t"
    cost = timed(["gemma", "-bfile", bed.stem, *options], bed.parent)
    return pd.read_csv(bed.parent / "output/t.assoc.txt", sep="\t", index_col="rs"), cost


def unpack_example(stem: str, folder: Path) -> Path:
    for suffix in ("bed", "bim", "fam"):
        packed = (EXAMPLES / f"{stem}.{suffix}.gz").read_bytes()
        (folder / f"{stem}.{suffix}").write_bytes(gzip.decompress(packed))
    return folder / f"{stem}.bed"


def set_phenotype(bed: Path, y: Floats) -> None:
    fam = pd.read_csv(bed.with_suffix(".fam"), sep=r"\s+", header=None).iloc[:, :5]
    fam.assign(y=y).to_csv(
        bed.with_suffix(".fam"), sep="\t", header=False, index=False, na_rep="NA"
    )

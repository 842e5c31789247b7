"""PLINK files of siblings, whose chromosomes are mosaics of a few haplotypes."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

from lassoband.core.arrays import Floats
from lassoband.core.compact import Compact
from lassoband.genotypes import Genotypes
from lassoband.genotypes.markers import name_markers
from lassoband.genotypes.storage import TwoBits, pack, pack_counts

_BLOCK, _HAPLOTYPES, _CORRELATION = 25, 32, 0.9  # markers that are inherited together
_LOCI, _POLYGENES = 10, 1000
_CODES = np.array([3, 2, 0], np.uint8)


def write_genome(
    stem: Path, n: int, p: int, chromosomes: int = 20, siblings: int = 1, seed: int = 0
) -> Path:
    """Returns the bed file. p is a multiple of 25 × `chromosomes`, and no phenotype is known."""
    rng, blocks = np.random.default_rng(seed), p // _BLOCK // chromosomes
    families = np.arange(n) // siblings
    with stem.with_suffix(".bed").open("wb") as bed:
        bed.write(b"\x6c\x1b\x01")
        for _ in range(chromosomes):
            start, crossover = rng.integers(2, size=(2, n)), rng.integers(blocks, size=(2, n))
            for block in range(blocks):
                parents = rng.integers(_HAPLOTYPES, size=(2, families[-1] + 1, 2))
                inherited = parents[[[0], [1]], families, start ^ (block > crossover)]
                haplotypes = _haplotypes(rng)
                copies = haplotypes.take(inherited[0], 1) + haplotypes.take(inherited[1], 1)
                bed.write(pack(_CODES.take(copies)).tobytes())
    chromosome, place = np.divmod(np.arange(p), p // chromosomes)
    markers = [chromosome + 1, [f"rs{j}" for j in range(p)], 0, 5000 * (place + 1), "A", "G"]
    samples = [[f"f{at}" for at in families], [f"s{at}" for at in range(n)], 0, 0, 1, -9]
    for suffix, fields in {".bim": markers, ".fam": samples}.items():
        lines = pd.DataFrame(dict(enumerate(fields)))
        lines.to_csv(stem.with_suffix(suffix), sep="\t", header=False, index=False)
    return stem.with_suffix(".bed")


def _haplotypes(rng: np.random.Generator) -> np.ndarray:
    noise = rng.standard_normal((_BLOCK, _HAPLOTYPES))
    noise[1:] *= np.sqrt(1 - _CORRELATION**2)
    latent = lfilter([1], [1, -_CORRELATION], noise, axis=0)
    return (latent < ndtri(rng.uniform(0.1, 0.5, (_BLOCK, 1)))).astype(np.uint8)


class Trait(NamedTuple):
    y: Floats
    loci: set[str]
    small_effects: set[str]


def draw_trait(genotypes: Genotypes, share: float, rng: np.random.Generator) -> Trait:
    """Ten loci with this share of the variance each, and 0.4 of background, on odd chromosomes."""
    odd = genotypes.markers.index[genotypes.markers["chromosome"].astype(int) % 2 == 1]
    X = genotypes.to_frame(rng.choice(odd, _POLYGENES + 100, replace=False))
    X = X.loc[:, X.std() > 0.3]
    Z = ((X - X.mean()) / X.std()).to_numpy()
    background = Z[:, _LOCI:] @ rng.standard_normal(Z.shape[1] - _LOCI)
    y = Z[:, :_LOCI] @ rng.choice([-1, 1], _LOCI) * share**0.5
    y += background / background.std() * 0.4**0.5
    y += rng.normal(0, np.sqrt(0.6 - _LOCI * share), len(y))
    return Trait(y, set(X.columns[:_LOCI]), set(X.columns[_LOCI:]))


def as_genotypes(counts: pd.DataFrame, chromosomes: int) -> Genotypes:
    """A table of calls as if it came from a file, whose chromosomes have the same length."""
    n, p = counts.shape
    chromosome, place = np.divmod(np.arange(p), -(-p // chromosomes))
    markers = name_markers(counts.columns, (chromosome + 1).astype(str), place + 1, "A", "G")[0]
    matrix = TwoBits(pack_counts(counts.to_numpy(float).T), np.arange(n))
    return Genotypes(Compact(matrix, markers), pd.DataFrame(index=counts.index), [])

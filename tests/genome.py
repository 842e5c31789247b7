"""A small genome with two loci, for tests that lower `max_dense_genotypes` to have it screened."""

import shutil

import numpy as np
import pandas as pd

import lassoband
from benchmarks.genomes.simulated import write_genome

LOCI = ["rs110", "rs1310"]


def write_study(folder, n=150, p=2100):
    """The bed file, with a phenotype in its fam file, and a zip archive of all three."""
    (folder / "plink").mkdir()
    bed = write_genome(folder / "plink" / "study", n, p, chromosomes=4, siblings=3)
    y = lassoband.read_table(bed).to_frame(LOCI) @ [2, -2]
    fam = pd.read_csv(bed.with_suffix(".fam"), sep="\t", header=None)
    fam[5] = y.to_numpy() + np.random.default_rng(0).standard_normal(n)
    fam.to_csv(bed.with_suffix(".fam"), sep=" ", header=False, index=False)
    return bed, shutil.make_archive(folder / "study", "zip", bed.parent)


def responses_for(genotypes, count=3):
    """A matrix of responses, each with one of the loci."""
    counts = genotypes.to_frame(LOCI).to_numpy()[:, np.arange(count) % 2]
    return 2 * counts + np.random.default_rng(1).standard_normal(counts.shape)

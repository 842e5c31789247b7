"""Whole genomes beside GEMMA, BOLT-LMM and susieR, on one thread.

It needs Debian's gemma, gemma-doc and bolt-lmm, R's susieR, and 3 GB of temporary files.
"""

import os

from benchmarks.genomes import accuracy, speed
from benchmarks.replicates import run_parts

STUDIES = {
    "hlc": speed.hlc,
    "bolt": speed.bolt,
    "million": speed.million,
    "sparse": speed.sparse_matrix,
    "related": accuracy.related,
    "paths": accuracy.paths,
}

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
run_parts(__doc__, {name: ("genomes.md", study) for name, study in STUDIES.items()})

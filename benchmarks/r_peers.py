"""Runs an R package on drawn samples. R and the packages are not installed with lassoband."""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.replicates import Sample


def call_r(peer: str, samples: Iterable[Sample]) -> list[dict[str, Any]]:
    """What the function `peer` of r_peers.R gives for each sample, with its CPU `seconds`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "samples"
        with path.open("wb") as file:
            for sample in samples:
                scored = np.concatenate([sample.signals, sample.zeros]) + 1
                parts = [*sample.X.shape, len(scored)], scored, sample.y, sample.X.ravel("F")
                np.concatenate(parts, dtype="<f8").tofile(file)
        command = ["Rscript", str(Path(__file__).with_suffix(".R")), peer, str(path)]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        output = subprocess.check_output(command, text=True, env=environment)
    return [json.loads(line) for line in output.splitlines() if line.startswith("{")]

"""A small simulated study to try the product on."""

import numpy as np
import pandas as pd

EFFECTS = {"gene_020": 1.0, "gene_021": -0.8, "gene_075": 0.7, "gene_160": -0.6}


def example_table() -> pd.DataFrame:
    """80 samples of a response `y` and 200 correlated genes, of which those in EFFECTS matter."""
    rng = np.random.default_rng(2)
    n, p, rho = 80, 200, 0.6
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    genes = pd.DataFrame(8 + X, columns=[f"gene_{j:03}" for j in range(1, p + 1)]).round(3)
    y = genes[list(EFFECTS)] @ pd.Series(EFFECTS) + 0.6 * rng.standard_normal(n)
    return pd.concat([y.round(3).rename("y"), genes], axis=1)

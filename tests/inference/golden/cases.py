"""Generated designs whose answers are stored, so that no number changes unnoticed.

After a deliberate change to a method, `python -m tests.inference.golden.cases METHOD` stores its
answers again.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import lassoband

FOLDER = Path(__file__).parent
FIELDS = ["estimate", "lower", "upper"]
# Rows, columns, the correlation of adjacent columns, and the request.
CASES = {
    "wide": (50, 120, 0.5, {}),
    "correlated": (60, 90, 0.9, {"adjust_for": ["x7"], "contrasts": {"c": {"x1": 1, "x2": -1}}}),
    "tall": (200, 12, 0.3, {"level": 0.9}),
}


def answer(case, method):
    n, p, rho, request = CASES[case]
    rng = np.random.default_rng(n)
    X = rng.standard_normal((n, p))
    for j in range(1, p):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    y = X[:, :3] @ [2.0, -1.5, 1.0] + rng.standard_normal(n)
    fit = lassoband.intervals(X, y, method, seed=3, **request)
    return pd.concat([fit.table[FIELDS].head(10), fit.contrasts[FIELDS]]).to_numpy(float)


def stored(case, method):
    return json.loads((FOLDER / f"{method}.json").read_text())[case]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        answers = {case: answer(case, name).round(12).tolist() for case in CASES}
        (FOLDER / f"{name}.json").write_text(json.dumps(answers) + "\n")

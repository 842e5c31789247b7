"""Time one fit of a drawn panel: `fit_panel.py PACKAGE ROWS`, with lassoband or pyfixest."""

import re
import sys
import time
from importlib import import_module, metadata, util
from pathlib import Path

import numpy as np
import pandas as pd


def panel(n: int) -> pd.DataFrame:
    rng, firms = np.random.default_rng(0), n // 10 - 20
    firm, year = rng.integers(firms, size=n), rng.integers(20, size=n)
    X = rng.standard_normal((n, 100))
    X += rng.normal(size=firms)[firm, None]
    y = X[:, :3].sum(axis=1) + rng.normal(size=firms)[firm] + rng.normal(size=n)
    names = [f"x{j + 1}" for j in range(100)]
    return pd.DataFrame(X, columns=names, copy=False).assign(y=y, firm=firm, year=year)


def fit(package: str, table: pd.DataFrame) -> None:
    if package == "lassoband":
        import_module(package).intervals(table, "y", absorb=["firm", "year"], cluster="firm")
    else:
        formula = f"y ~ {' + '.join(table.columns[:100])} | firm + year"
        import_module(package).feols(formula, table, vcov={"CRV1": "firm"}).confint()


if __name__ == "__main__":
    package, rows = sys.argv[1:]
    if not util.find_spec(package):
        sys.exit(3)
    fit(package, panel(2000))  # so that imports are not counted
    table = panel(int(rows))
    began = time.process_time()
    fit(package, table)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    print(time.process_time() - began, int(peak) * 1024 / 1e6, metadata.version(package))

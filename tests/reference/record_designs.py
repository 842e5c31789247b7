"""Draws a panel, and records what linearmodels and pyfixest give on it.

Run it in this folder, with an interpreter that has both: `python record_designs.py`.
"""

import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pyfixest
from linearmodels.iv import IV2SLS

rng, n = np.random.default_rng(1), 900
firm, year, region = rng.integers(150, size=n), rng.integers(30, size=n), rng.integers(4, size=n)
by_firm, by_year = rng.normal(size=(3, 150))[:, firm], rng.normal(size=(3, 30))[:, year]
a, b, z1, z2, hidden, noise = rng.normal(size=(6, n))
a, b, z1 = a + by_firm[0] + by_year[0], b + 0.5 * a, z1 + 0.5 * a
d = z1 + 0.7 * z2 + 0.5 * b + hidden
rate = np.exp(0.3 * a - 0.2 * b + 0.7 * by_firm[1] + 0.3 * by_year[1] + 0.5)
panel = pd.DataFrame(
    {
        "y": 0.5 * d + a - b + by_firm[0] + by_firm[2] + by_year[2] + hidden + noise * abs(b + 1),
        "count": rng.poisson(rate * rng.gamma(4, 0.25, n)),
        **{"d": d, "a": a, "b": b, "z1": z1, "z2": z2, "w": rng.uniform(0.5, 2, n)},
        **{"firm": firm, "year": year, "region": region},
    }
).round(2)
panel.to_csv("panel.csv", index=False)


def instrumented(instruments, errors, **request):
    weights = panel[request["weights"]] if "weights" in request else None
    clusters = {"clusters": panel[request["cluster"]]} if "cluster" in request else {}
    formula = f"y ~ 1 + a + b + [d ~ {' + '.join(instruments)}]"
    model = IV2SLS.from_formula(formula, panel, weights=weights)
    fit = model.fit(cov_type=errors, debiased=True, **clusters)
    return {
        "request": {"instruments": instruments, **request},
        "estimate": fit.params["d"],
        "std_error": fit.std_errors["d"],
        "first_stage": fit.first_stage.individual["d"].params[instruments].tolist(),
    }


def absorbed(absorb, errors, response="y", **request):
    fitter = pyfixest.fepois if request.get("model") == "poisson" else pyfixest.feols
    formula = f"{response} ~ a + b" + f" | {' + '.join(absorb)}" * bool(absorb)
    if instruments := request.get("instruments"):
        formula += f" | d ~ {' + '.join(instruments)}"
    weights = {"weights": request["weights"]} if "weights" in request else {}
    fit = fitter(formula, panel, vcov=errors, fixef_rm="singleton", **weights)
    names = ["d"] if instruments else ["a", "b"]
    return {
        "response": response,
        "request": {"absorb": absorb, **request},
        "n": int(fit._N),
        "estimate": fit.coef()[names].tolist(),
        "std_error": fit.se()[names].tolist(),
    }


BOTH, BY_FIRM, BY_BOTH = ["firm", "year"], {"CRV1": "firm"}, {"CRV1": "firm+year"}
figures = {
    "source": f"linearmodels {version('linearmodels')} and pyfixest {version('pyfixest')}",
    "instruments": [
        instrumented(["z1"], "unadjusted", robust=False),
        instrumented(["z1", "z2"], "unadjusted", robust=False),
        instrumented(["z1"], "robust", robust=True),
        instrumented(["z1", "z2"], "robust", weights="w"),
        instrumented(["z1", "z2"], "clustered", weights="w", cluster="firm"),
    ],
    "absorb": [
        absorbed(["firm"], "iid", robust=False),
        absorbed(BOTH, "iid", robust=False),
        absorbed([*BOTH, "region"], "iid", robust=False),
        absorbed(BOTH, "iid", robust=False, instruments=["z1", "z2"], treatments=["d"]),
        absorbed(BOTH, "hetero", robust=True),
        absorbed(BOTH, BY_FIRM, cluster="firm"),
        absorbed(BOTH, BY_FIRM, cluster="firm", weights="w"),
        absorbed(BOTH, "hetero", "count", model="poisson", robust=True),
        absorbed(BOTH, BY_FIRM, "count", model="poisson", cluster="firm"),
    ],
    "two_way": [absorbed([], BY_BOTH, cluster=BOTH), absorbed(BOTH, BY_BOTH, cluster=BOTH)],
}
Path("designs.json").write_text(json.dumps(figures) + "\n")

"""Ready-made simulation studies."""

from typing import Any, Literal

Preset = Literal["coverage_grid", "power_grid"]

_SIZES = {"n": 100, "p": [200, 500, 1000]}
_PRESETS: dict[str, dict[str, Any]] = {
    # Ebna Mannan (2022), A Comparison of Inference Methods in High-Dimensional Linear Regression.
    "coverage_grid": {
        "design": [
            {"covariance": "ar1", **_SIZES, "rho": [0, 0.5, 0.9]},
            {"covariance": "compound", **_SIZES, "rho": [0.5, 0.9], "beta": [1, 1, 1]},
        ],
        "beta": [[1, 1, 1], [5, -4, 3, -2, 1]],
        "methods": ["bayesian_lasso", "desparsified", "adaptive_residual", "adaptive_perturbation"],
    },
    "power_grid": {
        "design": [{"covariance": "independent", "n": [100, 499], "p": 500, "fixed": True}],
        "beta": [[size] * count for count in (3, 15) for size in (0.25, 0.5, 1)],
        "methods": [{"name": "desparsified", "sigma": 1, "penalty_factor": [0.1, 0.5, 1, 2, 4]}],
        "report": 500,
    },
}


def apply_preset(fields: dict[str, Any]) -> dict[str, Any]:
    """The preset's fields, overridden by the user's. One drawn design overrides key by key."""
    preset = _PRESETS.get(str(fields.get("preset")))
    if preset is None:
        return fields
    given = fields.get("design", {})
    if isinstance(given, dict) and "dataset" not in given:
        own_beta = {"beta": None} if "beta" in fields else {}
        given = [design | own_beta | given for design in preset["design"]]
    return preset | fields | {"design": given}

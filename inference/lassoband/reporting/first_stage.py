"""What a fit with instruments says of them, in the user's units."""

from typing import Any

import numpy as np

from lassoband.core.estimates import FirstStage

_WEAK_F = 10  # the rule of thumb of Staiger and Stock (1997)


def first_stage_diagnostics(stage: FirstStage, scale: float) -> dict[str, Any]:
    """`scale` is that of the treatment."""
    slopes = {
        name: {"estimate": float(slope * scale), "std_error": float(error * abs(scale))}
        for name, (slope, error) in stage.slopes.items()
        if np.isfinite([slope, error]).all()
    }
    found: dict[str, Any] = {
        "first_stage_f": stage.f if np.isfinite(stage.f) else None,
        "first_stage": slopes,
        "instruments": stage.instruments,
        "instruments_combined": "on earlier rows" if stage.is_split else "on all rows",
    }
    if stage.rejected is not None:
        found["rejected_effects"] = sorted(float(bound / scale) for bound in stage.rejected)
    return found


def tell_first_stage(diagnostics: dict[str, Any], is_unbounded: bool) -> str:
    f, count = diagnostics["first_stage_f"], diagnostics["instruments"]
    text = f"First stage: F = {f:,.1f}"
    if diagnostics["instruments_combined"] == "on earlier rows":
        text += f" for one combination of the {count:,} instruments, learned on other rows"
    elif count > 1:
        text += f" for the {count} instruments"
    else:
        ((name, slope),) = diagnostics["first_stage"].items()
        text += (
            f"; each unit more of {name} moves the treatment by {slope['estimate']:.3g} "
            f"(standard error {slope['std_error']:.2g})"
        )
    if gap := diagnostics.get("rejected_effects"):
        return (
            f"{text}. That is too weak to bound the effect. The data rule out only the effects "
            f"from {gap[0]:.3g} to {gap[1]:.3g}."
        )
    if is_unbounded:
        return f"{text}. That is too weak to rule out any effect."
    return f"{text}." + (
        " That is weak: report the interval, which allows for it, and not the standard error."
        * (f < _WEAK_F)
    )

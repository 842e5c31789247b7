"""Where each stage ends on the progress bar. No result depends on it."""

from itertools import accumulate

from lassoband.core.design import Design
from lassoband.methods.model_averaged.working import gets_background


def stage_ends(design: Design, is_tall: bool) -> dict[str, float]:
    """From the rough seconds that each stage takes on one core."""
    n, p, cells = design.n, design.p, design.n * design.p
    targets, side = len(design.targets) * (not is_tall), n * gets_background(design)
    is_curved = design.response.model != "linear"
    seconds = {
        "least_squares": is_tall * (2e-8 + 1.5e-10 * p) * cells,
        "background": 0.005 + 2e-8 * cells * (1 + 2 * is_curved) + 9e-11 * side**2 * (p + side),
        "supports": 0.04 + 3e-8 * cells + 3e-11 * min(cells * p, 5e9),
        "neighbours": (not is_tall) * 2e-8 * cells * (1 + 3 * len(design.treatments)),
        # Chains must run longest where the columns far outnumber the rows.
        "average": (not is_tall) * (0.03 + 5e-5 * targets) * (1 + min(p / n / 15, 4) + n / 400),
        "errors": targets * (1e-5 + n * (3e-8 + 1e-6 * is_curved + 7e-11 * n)),
        "signals": 0.003 + 1e-9 * cells,
        "groups": len(design.groups) * (0.005 + 1e-8 * cells),
    }
    total = sum(seconds.values())
    return dict(zip(seconds, (end / total for end in accumulate(seconds.values())), strict=True))

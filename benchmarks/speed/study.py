"""The CPU time of the published comparison, from a tenth of its replicates."""

import lassoband
from benchmarks.report import table
from benchmarks.speed.cases import figure
from benchmarks.targets import Targets

_REPLICATES = 500
_PUBLISHED_HOURS = 1400


def coverage_grid(quick: bool, targets: Targets) -> str:
    replicates = 1 if quick else _REPLICATES // 10
    study = lassoband.simulate("coverage_grid", replicates=replicates, workers=1 if quick else 2)
    per_replicate = study.summary.groupby("method", sort=False).cpu_seconds_per_fit.sum()
    minutes = {f"`{method}`": seconds / 60 for method, seconds in per_replicate.items()}
    minutes["All four, with drawing and scoring"] = whole = (
        study.result.cpu_seconds / replicates / 60
    )
    figures = table(
        ["CPU minutes", f"{replicates} replicates", f"{_REPLICATES} replicates"],
        [
            [label, figure(each * replicates), f"{figure(each * _REPLICATES)}\\*"]
            for label, each in minutes.items()
        ],
    )
    hours = whole * _REPLICATES / 60
    gain = round(_PUBLISHED_HOURS / hours, -1)
    return (
        f"{figures}\n\nThe whole grid takes {hours:.1f}\\* CPU hours. The published study took "
        f"about {_PUBLISHED_HOURS:,} laptop hours, or {gain:,.0f} times as long."
    )

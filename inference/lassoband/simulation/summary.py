"""From tallies to a study's result. Nothing here needs the data or the compiled kernels."""

from collections.abc import Iterable
from math import isfinite, sqrt
from typing import Any

import numpy as np

from lassoband.core.arrays import Floats, Mask
from lassoband.core.version import __version__
from lassoband.simulation.cells import Setting, list_settings
from lassoband.simulation.labels import describe_design, label_cells
from lassoband.simulation.tally import Each, Once, Tally, merge, split_scores
from lassoband.simulation.verdict import judge
from lassoband_schemas.base import doubts_about
from lassoband_schemas.errors import name_some
from lassoband_schemas.results import Timing
from lassoband_schemas.simulations import (
    Cell,
    CoefficientScore,
    GroupScore,
    MethodScore,
    SimulationRequest,
    SimulationResult,
)
from lassoband_schemas.variants import Variant


def summarise(
    request: SimulationRequest, tallies: Iterable[bytes], timing: Timing
) -> SimulationResult:
    """The result so far, from the tallies of any blocks that do not overlap, in any order."""
    settings, variants, merged = list_settings(request), request.variants, merge(tallies)
    model = merged[0].facts.model if merged else request.model or "linear"
    labels = label_cells(settings, model)
    cells = [_cell(labels[tally.cell], settings[tally.cell], variants, tally) for tally in merged]
    scores = [own for cell in cells for own in cell.results]
    for own in scores:
        own.verdict, own.advice = judge(own, request.level, request.replicates)
    notes = [
        *request.notes,
        *doubts_about(request.level),
        *(note for tally in merged for note in tally.facts.notes),
    ]
    done, planned = sum(tally.replicates for tally in merged), len(settings) * request.replicates
    which = f": {name_some([cell.label for cell in cells])}" * (len(cells) < len(settings))
    partial = (
        f"This result holds {done:,} of {planned:,} replicates of every method, in "
        f"{len(cells):,} of {len(settings):,} cells{which}."
    )
    return SimulationResult(
        preset=request.preset,
        model=model,
        design=describe_design(request, settings, model),
        replicates=request.replicates,
        level=request.level,
        seed=request.seed,
        version=__version__,
        complete=done == planned,
        partial=partial if done < planned else None,
        notes=[*dict.fromkeys(notes), *_failure_notes(variants, scores)],
        cells=cells,
        cpu_seconds=sum(own.cpu_seconds_per_fit * own.replicates for own in scores),
        timing=timing,
    )


def _cell(label: str, setting: Setting, variants: list[Variant], tally: Tally) -> Cell:
    facts, shape, is_linear = tally.facts, setting.shape, tally.facts.model == "linear"
    return Cell(
        label=label,
        n=facts.n,
        p=facts.p,
        covariance=shape.covariance if shape else None,
        rho=shape.rho if shape else None,
        fixed=setting.fixed,
        beta=(facts.planted or {}) if shape is None or setting.beta == "fitted" else setting.beta,
        noise=setting.noise if is_linear else None,
        sigma=facts.sigma if is_linear else None,
        results=[
            _method(variants[at], sums, tally, tally.failures.get(at))
            for at, sums in enumerate(tally.total())
        ],
    )


def _method(
    variant: Variant, sums: Floats, tally: Tally, failure: tuple[int, str] | None
) -> MethodScore:
    (once, each), facts, count = split_scores(sums), tally.facts, tally.replicates
    failed, is_zero = int(once[Once.FAILED]), np.equal(facts.beta, 0)
    means = each / count
    with np.errstate(invalid="ignore"):  # widths and errors exist only where the fit succeeded
        means[[Each.WIDTH, Each.ERROR]] = each[[Each.WIDTH, Each.ERROR]] / (count - failed)
    nonzero = _group(means, ~is_zero, once[Once.NONZERO_COVERED_SQUARED], count)
    zero = _group(means, is_zero, once[Once.ZERO_COVERED_SQUARED], count)
    tested = once[Once.TESTED] > 0
    options = variant.options(facts.n, facts.p)
    return MethodScore(
        method=options.name,
        label=variant.label,
        options=options.model_dump(mode="json", exclude={"name", "correction", "family"}),
        replicates=count,
        failed=failed,
        failure=failure[1] if failure else None,
        nonzero=nonzero,
        zero=zero,
        power=nonzero.rejection_rate if nonzero else None,
        type_i_error=zero.rejection_rate if zero else None,
        adjusted_power=(
            once[Once.TRUE_FINDINGS] / (count * nonzero.count) if tested and nonzero else None
        ),
        familywise_error=once[Once.FALSE_FINDING] / count if tested and zero else None,
        cpu_seconds_per_fit=once[Once.CPU_SECONDS] / count,
        coefficients=[
            CoefficientScore(name=name, beta=beta, **_scores(own, own[Each.COVERED], count))
            for name, beta, own in zip(facts.names, facts.beta, means.T.tolist(), strict=True)
        ],
    )


def _group(means: Floats, members: Mask, squares: float, count: int) -> GroupScore | None:
    """The members' coverages are correlated, so the error comes from their share in each fit."""
    if not (size := int(members.sum())):
        return None
    return GroupScore(
        count=size,
        min_coverage=means[Each.COVERED, members].min(),
        **_scores(means[:, members].mean(axis=1).tolist(), squares / size**2 / count, count),
    )


def _scores(means: list[float], mean_square: float, count: int) -> dict[str, Any]:
    coverage, width, bias = means[Each.COVERED], means[Each.WIDTH], means[Each.ERROR]
    return {
        "coverage": coverage,
        "coverage_se": sqrt(max(mean_square - coverage**2, 0) / count) if count > 1 else None,
        "mean_width": width if isfinite(width) else None,
        "bias": bias if isfinite(bias) else None,
        "rejection_rate": means[Each.REJECTED],
    }


def _failure_notes(variants: list[Variant], scores: list[MethodScore]) -> list[str]:
    notes = []
    for variant in variants:
        own = [score for score in scores if score.label == variant.label]
        if failed := sum(score.failed for score in own):
            first = next(score.failure for score in own if score.failed)
            notes.append(
                f"{variant.label} failed in {failed:,} of {sum(s.replicates for s in own):,} fits, "
                f"which count as misses. The first: {first}"
            )
    return notes

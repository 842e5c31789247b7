"""Whether a method's intervals kept their level in a cell, allowing for Monte Carlo error.

A method fails when the replicates show that it falls short, and holds when they show that it does
not fall far short. When they show neither, the verdict is unclear.
"""

from dataclasses import dataclass
from math import sqrt

from scipy.special import betaincinv

from lassoband_schemas.simulations import GroupScore, MethodScore, Verdict

# The shortfall from a level of 0.95 that fails a method once it is shown, and the one that must be
# ruled out for it to hold. The worst of many coefficients is noisier, so it gets more room.
_MEAN_SHORTFALLS = 0.03, 0.05
_SINGLE_SHORTFALLS = 0.05, 0.10
_RISK_OF_FAILING = 0.01  # shared among all the checks of a method
_RISK_OF_HOLDING = 0.05  # for each check, since all of them must pass


@dataclass(frozen=True)
class _Check:
    subject: str
    coverage: float
    trials: float  # the number of independent intervals that the coverage is worth
    fails_below: float
    holds_above: float
    # Most of the many zeros would need far more replicates to be shown sound one by one. So a zero
    # is in doubt only if it also lies further below this level than chance would put any of them.
    trusted_at: float | None = None

    def is_in_doubt(self, count: int) -> bool:
        if self.trusted_at is not None and self.upper(_RISK_OF_HOLDING / count) >= self.trusted_at:
            return False
        return self.lower(_RISK_OF_HOLDING) < self.holds_above

    def lower(self, risk: float) -> float:
        return _clopper_pearson(self.coverage, self.trials, risk)

    def upper(self, risk: float) -> float:
        return 1 - _clopper_pearson(1 - self.coverage, self.trials, risk)

    def __str__(self) -> str:
        return f"{self.subject} {self.coverage:.1%} of the time"


def judge(score: MethodScore, level: float, planned: int = 0) -> tuple[Verdict, str]:
    """The verdict on one method in one cell, and the advice that goes with it.

    `planned` is the number of replicates that the study was asked for.
    """
    checks = _checks(score, level)
    risk = _RISK_OF_FAILING / len(checks)
    failing = [check for check in checks if check.upper(risk) < check.fails_below]
    doubtful = [check for check in checks if check.is_in_doubt(len(checks))]
    worst = min(failing or doubtful or checks, key=lambda check: check.coverage)
    figures = str(checks[0]) if worst is checks[0] else f"{checks[0]}, and {worst}"
    covered = f"its {level * 100:g}% intervals covered {figures}."
    verdict: Verdict
    if failing:
        verdict, advice = "fails", f"Do not rely on {score.label} here: {covered}"
    elif doubtful:
        replicates = f"{score.replicates:,} replicate{'s' * (score.replicates > 1)}"
        verdict = "unclear"
        advice = f"Run more than {replicates} to judge {score.label}: so far {covered}"
        if score.replicates < planned:
            advice = (
                f"Only {score.replicates:,} of {planned:,} replicates have finished, too few to "
                f"judge {score.label}: so far {covered}"
            )
    else:
        verdict, advice = "holds", f"{score.label} keeps its coverage here: {covered}"
    return verdict, " ".join([advice, *_reservations(score, verdict)])


def _checks(score: MethodScore, level: float) -> list[_Check]:
    """The signals' mean comes first, where there are signals."""
    scale = sqrt(level * (1 - level) / (0.95 * 0.05))  # as a coverage's own spread changes
    for_mean, for_one = (
        [level - scale * shortfall for shortfall in shortfalls]
        for shortfalls in (_MEAN_SHORTFALLS, _SINGLE_SHORTFALLS)
    )
    checks = [
        _Check(subject, group.coverage, _trials(group, score.replicates), *for_mean)
        for subject, group in (("the signals", score.nonzero), ("the zeros", score.zero))
        if group is not None
    ]
    fails, holds = for_one
    for own in score.coefficients:
        kind, trusted_at = ("signal", None) if own.beta else ("zero", level)
        subject = f"the worst {kind}, {own.name!r},"
        checks.append(_Check(subject, own.coverage, score.replicates, fails, holds, trusted_at))
    return checks


def _trials(group: GroupScore, replicates: int) -> float:
    """The intervals of one fit hit or miss together, so they count for less than their number."""
    if not group.coverage_se:
        return replicates
    binomial = group.coverage * (1 - group.coverage) / group.coverage_se**2
    return min(max(binomial, replicates), replicates * group.count)


def _clopper_pearson(share: float, trials: float, risk: float) -> float:
    """The lower confidence bound of a binomial share."""
    hits = share * trials
    return float(betaincinv(hits, trials - hits + 1, risk)) if hits > 0 else 0.0


def _reservations(score: MethodScore, verdict: Verdict) -> list[str]:
    remarks = []
    if score.failed:
        remarks.append(f"Fits that failed count as misses: {score.failed:,}.")
    if score.failed < score.replicates and score.nonzero and score.nonzero.mean_width is None:
        remarks.append("Some of the signals' intervals were unbounded, which counts as covering.")
    if verdict != "fails" and score.nonzero is None:
        remarks.append("No signal was scored, so this says nothing about real effects.")
    if verdict == "holds" and score.power is not None and score.power < 0.5:
        remarks.append(f"They are wide, and told a signal from zero {score.power:.0%} of the time.")
    return remarks

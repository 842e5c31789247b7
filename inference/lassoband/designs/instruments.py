"""The effect of one treatment, from columns that move the response only through it.

The instruments are made into one, which takes the treatment's place in the design. The method then
finds its slope in the treatment and in the response, each beside the controls and with whatever
guard it has for a treatment. The effect is the ratio of the two.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import orth, qr

from lassoband.core.arrays import Floats, Indices
from lassoband.core.design import Design
from lassoband.core.estimates import Estimates, FirstStage, Intervals
from lassoband.core.predictors import Predictors, standardise
from lassoband.core.run import Run
from lassoband.core.tolerances import SPANNED
from lassoband.designs import Method
from lassoband.designs.anderson_rubin import Ratio, Slope
from lassoband.designs.combining import combine_in_sequence, select_on_all_rows
from lassoband.solvers.fixed_effects import FixedEffects
from lassoband.solvers.rows_enough import has_rows_enough
from lassoband.solvers.selection import entry_cost
from lassoband_schemas.errors import ExactFitError, InputError, name_some

_FEW, _ROWS_FOR_EACH = 10, 5  # so many instruments can all be in one first stage
# Fitting k weights on the rows that test them shifts the test by under √((k − 1)/F) standard
# errors. With this much F for each instrument after the first, that costs under 0.005 of coverage.
_AMPLE_F = 25
# Instruments that were selected from many serve alone only if each has a squared t of this many
# times the cost of entry. The noise then had no say in the selection.
_STANDING_OUT = 3


def fit_instrumented(design: Design, method: Method, run: Run) -> Estimates:
    given = design.response.instruments
    design = replace(design, response=replace(design.response, instruments={}), seeks_signals=False)
    if not len(design.treatments):  # it is constant, or the controls determine it
        return replace(method(design, run), signals=None)
    try:
        return _fit(design, given, method, run)
    except ExactFitError:
        raise ExactFitError(
            "instruments: they and the controls determine the treatment or the response, so there "
            "is no noise to measure. If everyone complied with the assignment, leave out "
            "instruments."
        ) from None


def _fit(design: Design, given: dict[str, Floats], method: Method, run: Run) -> Estimates:
    first_stage = _first_stage(design)
    with run.stage("instruments", until=0.3):
        instruments, notes = _Instruments.usable(given, first_stage)
        combined, stage = _combine(first_stage, instruments, method, run.part(0, 1))
    with run.stage("first_stage", until=0.6):
        reduced = _beside_controls(first_stage, standardise(combined[:, None])[0])
        fits = [method(reduced, run.part(0, 1))]

    def slope_at(effect: float) -> Slope:
        with run.stage("reduced_form", until=1 - 0.4 ** (len(fits) + 1)):
            y = design.y - effect * first_stage.y
            fits.append(method(reduced.with_y(y), run.part(0, 1)))
        return _slope(fits[-1], instruments.names)

    ratio = Ratio.find(first := _slope(fits[0], instruments.names), slope_at)
    if stage.instruments < (count := len(instruments.names)):
        notes.append(
            f"Of the {count:,} instruments, the fit uses {name_some(list(stage.slopes))}, which "
            "moved the treatment far beyond chance. No other clearly did."
        )
    if stage.is_split or count == 1:
        stage = replace(stage, f=float(first.estimate / first.std_error) ** 2)
    if count == 1:
        stage = replace(stage, slopes=instruments.slopes(fits[0].coefficients))
    if not stage.is_split and first_stage.p == first_stage.n_forced:
        notes.append("With so few controls for the rows, this is two-stage least squares.")
    return _summarise(ratio, fits, stage, design.level, notes)


def _first_stage(design: Design) -> Design:
    """The treatment as y, and the controls as the columns.

    If there are rows enough for them all, they are all forced, which spares a search for signals.
    """
    (column,), predictors = design.treatments, design.predictors
    controls = predictors.columns(np.delete(np.arange(design.p), column))
    n_forced = design.n_forced - 1
    if len(controls) > n_forced and has_rows_enough(predictors, design.response):
        controls = orth(controls.T, 0.1 * np.sqrt(SPANNED)).T * np.sqrt(design.n)
        n_forced = len(controls)
    none = np.empty(0, np.int64)
    response = replace(design.response, y=design.columns(column))
    own = Predictors(controls, n_forced, predictors.seed, absorbed=predictors.absorbed)
    return Design(own, response, none, design.level, seeks_signals=False)


@dataclass(frozen=True)
class _Instruments:
    names: list[str]
    columns: Floats  # (k, n) what the forced controls leave of them, with a mean square of 1
    scale: Floats  # of those, in the user's units

    @classmethod
    def usable(cls, given: dict[str, Floats], design: Design) -> "tuple[_Instruments, list[str]]":
        """Those that add something to the controls and to one another, and a note on the rest."""
        values = np.array(list(given.values()))
        if (levels := design.response.absorbed) is not None:
            values = FixedEffects(levels).residuals(values)
        whole, _, unit = standardise(values.T)
        columns, n = design.predictors.without_forced(whole), design.n
        left = np.vecdot(columns, columns) / n
        nearest = np.square(design.predictors.products(whole) / n).max(axis=1, initial=0.0)
        kept = np.flatnonzero((left > SPANNED) & (nearest < 1 - SPANNED))
        if not len(kept):
            raise _nothing_left(list(given))
        if 1 < len(kept) < design.df:
            triangle, order = qr(columns[kept].T, mode="r", pivoting=True)
            kept = np.sort(kept[order[np.diag(triangle) ** 2 > SPANNED * n]])
        names, lengths = np.array(list(given), object), np.sqrt(left[kept])
        lost = np.delete(names, kept).tolist()
        note = f"Left out, as the controls or other instruments determine them: {name_some(lost)}."
        found = cls(names[kept].tolist(), columns[kept] / lengths[:, None], unit[kept] * lengths)
        return found, [note] * bool(lost)

    def __getitem__(self, some: Indices) -> "_Instruments":
        return _Instruments([self.names[at] for at in some], self.columns[some], self.scale[some])

    def slopes(self, fitted: Intervals) -> dict[str, Floats]:
        assert fitted.std_error is not None
        pairs = np.column_stack([fitted.estimate, fitted.std_error]) / self.scale[:, None]
        return dict(zip(self.names, pairs, strict=True))


def _combine(
    first_stage: Design, instruments: _Instruments, method: Method, run: Run
) -> tuple[Floats, FirstStage]:
    """One instrument, and what is known by now of the first stage."""
    columns, count = instruments.columns, len(instruments.names)
    if count == 1:
        return columns[0], FirstStage(count)
    few = min(_FEW, min(first_stage.df, first_stage.response.units) / _ROWS_FOR_EACH)
    used, least, slopes = instruments, 0.0, {}
    if count > few:
        used = instruments[select_on_all_rows(first_stage, columns)]
        least = _STANDING_OUT * entry_cost(count)
    if 0 < (size := len(used.names)) <= few:
        together = method(_beside_controls(first_stage, used.columns), run.part(0, 0.7))
        found, slopes = together.coefficients, used.slopes(together.coefficients)
        is_clear = together.is_given.all() and all(
            slope**2 >= least * error**2 for slope, error in slopes.values()
        )
        if is_clear and (f := _wald_f(together)) >= _AMPLE_F * (size - 1):
            return found.estimate @ used.columns, FirstStage(size, slopes, f)
    combined = combine_in_sequence(first_stage, columns, run.part(0.7, 1))
    return combined, FirstStage(count, slopes if count <= few else {}, is_split=True)


def _beside_controls(design: Design, instruments: Floats) -> Design:
    """The design with the instruments as its treatments."""
    count, controls = len(instruments), design.predictors
    columns = np.vstack([instruments, controls.dense()])
    predictors, own = Predictors(columns, count + design.n_forced, controls.seed), np.arange(count)
    return replace(design, predictors=predictors, targets=own, treatments=own, joint=True)


def _nothing_left(names: list[str]) -> InputError:
    return InputError(
        f"instruments: nothing is left of {name_some(names)} beside the controls. An instrument "
        "must vary among rows that are alike in those."
    )


def _slope(fit: Estimates, names: list[str]) -> Slope:
    found, joint = fit.coefficients, fit.joint
    if np.isnan(found.estimate[0]):  # every set of controls that the method tried determines it
        raise _nothing_left(names)
    assert found.std_error is not None and joint is not None
    return Slope(found.estimate[0], found.std_error[0], joint.df[0])


def _wald_f(fit: Estimates) -> float:
    found, joint = fit.coefficients, fit.joint
    assert found.std_error is not None and joint is not None
    covariance = joint.factor @ joint.factor.T
    np.fill_diagonal(covariance, found.std_error**2)
    return float(found.estimate @ np.linalg.lstsq(covariance, found.estimate)[0] / len(covariance))


def _summarise(
    ratio: Ratio, fits: list[Estimates], stage: FirstStage, level: float, notes: list[str]
) -> Estimates:
    """`fits` are those of the treatment, of the response, and of the other responses."""
    lower, upper = ratio.bounds(level)
    if lower > upper:
        stage, lower, upper = replace(stage, rejected=(upper, lower)), -np.inf, np.inf
    # The response's own fit tests for no effect, with any guard that the method has for its tails.
    assert fits[1].coefficients.p_value is not None
    p_value = max(ratio.p_value(0.0), fits[1].coefficients.p_value[0])
    if p_value > 1 - level:
        lower, upper = min(lower, 0.0), max(upper, 0.0)
    found = Intervals(*np.array([[ratio.estimate, lower, upper, ratio.std_error, p_value]]).T)
    last = fits[-1]
    return Estimates(
        found,
        not_converged=~np.all([fit.is_given for fit in fits], axis=0),
        infinite=np.isinf(found.lower),
        p_adjusted=found.p_value,
        mc_error=None if last.mc_error is None else last.mc_error / abs(ratio.first.estimate),
        first_stage=stage,
        tuning={name: value for name, value in last.tuning.items() if name != "sigma"},
        diagnostics=last.diagnostics,
        notes=notes,
    )

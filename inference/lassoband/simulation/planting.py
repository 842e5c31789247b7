"""Cells on a data set's own X: coefficients planted in it, or fitted to its response."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import project_off, standardise
from lassoband.core.run import Run
from lassoband.methods.desparsified.initial import fit_initial
from lassoband.preparation.prepare import Prepared, prepare
from lassoband.simulation.cells import Setting
from lassoband.simulation.clusters import estimate_share
from lassoband.simulation.own import OwnData
from lassoband.simulation.scene import Scene
from lassoband.simulation.tally import Facts
from lassoband.solvers.lasso.solver import response_unit
from lassoband.solvers.least_squares import fit_linear
from lassoband.solvers.sandwich import Errors
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.options.desparsified import Desparsified

_SPREAD_ZEROS = 10
_USUAL_CLUSTER_SHARE = 0.5


class _SparseFit(NamedTuple):
    beta: Floats  # (p,) in the user's units
    sigma: float
    residual: Floats


class Planter:
    """Every cell of a study scores the same columns, so the work on X serves them all."""

    def __init__(self, own: OwnData, settings: list[Setting]) -> None:
        self.own, self.settings = own, settings

    def scene(self, setting: Setting, run: Run) -> Scene:
        self._run = run  # the first call does the slow work, and must be open to a cancel
        prepared, names = self._prepared, self.own.problem.names
        beta = self._beta(setting)
        if setting.beta != "fitted":
            self._require_identifiable(np.flatnonzero(beta))
        design = prepared.design
        standardised = beta[prepared.columns] * prepared.scale
        support = np.flatnonzero(standardised)
        order = np.argsort(prepared.columns[design.targets])
        scored = prepared.columns[design.targets[order]]
        if not len(scored):
            raise InputError("report: none of these columns has a coefficient that can be scored.")
        notes, share = self._notes(setting, beta), self._cluster_share(setting)
        if design.cluster is not None:
            notes.append(f"The rows of a cluster share {share:.0%} of the noise's variance.")
        facts = Facts(
            n=design.n,
            p=len(names),
            sigma=setting.sigma or self._fit.sigma,
            names=[names[column] for column in scored],
            beta=beta[scored].tolist(),
            planted={names[column]: beta[column] for column in np.flatnonzero(beta)},
            notes=[*self.own.problem.notes, *prepared.notes, *notes],
        )
        signal = standardised[support] @ design.Xt[support]
        driver = min(support, key=lambda at: prepared.columns[at], default=design.targets[0])
        scale = prepared.scale[design.targets[order]]
        return Scene(design, support, signal, int(driver), order, scale, facts, share)

    def _cluster_share(self, setting: Setting) -> float:
        if (cluster := self.own.problem.cluster) is None:
            return 0.0
        if self.own.cluster_share is not None:
            return self.own.cluster_share
        if setting.beta != "fitted":
            return _USUAL_CLUSTER_SHARE
        return estimate_share(self._fit.residual, cluster)

    def _beta(self, setting: Setting) -> Floats:
        return self._fit.beta if setting.beta == "fitted" else self.own.planted(setting.beta)

    @cached_property
    def _fit(self) -> _SparseFit:
        """Least squares on the treatments and on the columns that the scaled lasso keeps.

        Columns in `adjust_for` get no effect: no method's other intervals depend on theirs.
        """
        prepared = self._prepare(np.empty(0, np.int64))
        design, options = prepared.design, Desparsified(initial="scaled_lasso")
        initial = fit_initial(design, options, response_unit(design.y), self._run)
        kept = np.union1d(np.arange(design.n_forced), np.flatnonzero(initial.coefficients[0]))
        is_treatment = np.isin(prepared.columns[kept], self.own.problem.treatments)
        has_effect = (kept >= design.n_forced) | is_treatment
        free = kept[has_effect]
        fit = fit_linear(design, kept, np.eye(len(kept))[has_effect], Errors.CLASSICAL)
        beta = np.zeros(len(self.own.problem.names))
        beta[prepared.columns[free]] = fit.estimate / prepared.scale[free]
        residual = project_off(design.y, np.linalg.qr(design.Xt[kept].T)[0])
        return _SparseFit(beta, np.sqrt(fit.noise_variance), residual)

    @cached_property
    def _prepared(self) -> Prepared:
        planted = np.flatnonzero(np.any([self._beta(cell) != 0 for cell in self.settings], axis=0))
        others = self._usual_zeros(planted) if self.own.reported is None else self.own.reported
        return self._prepare(np.union1d(planted, others) if self.own.scores_planted else others)

    def _prepare(self, targets: Indices) -> Prepared:
        return prepare(replace(self.own.problem, targets=targets), self.own.analysis, self._run)

    def _usual_zeros(self, planted: Indices) -> Indices:
        """The column most correlated with each planted one, and ten spread across the table."""
        Xt, _, scale = standardise(self.own.problem.X)
        others = np.setdiff1d(np.flatnonzero((scale > 0) & ~self.own.problem.forced), planted)
        if not len(others):
            return others
        nearest = [np.abs(Xt @ Xt[column])[others].argmax() for column in planted]
        spread = np.linspace(0, len(others) - 1, _SPREAD_ZEROS).round().astype(int)
        return others[[*nearest, *spread]]

    def _require_identifiable(self, support: Indices) -> None:
        if (lost := support[self._prepared.status[support] != "ok"]).size:
            names = name_some([self.own.problem.names[column] for column in lost])
            raise InputError(
                f"beta: other columns determine {names}, so no method can estimate an effect "
                "there. Plant it elsewhere, or exclude the copies."
            )

    def _notes(self, setting: Setting, beta: Floats) -> list[str]:
        if setting.beta != "fitted":
            return []
        if not beta.any():
            return ["The sparse fit kept no predictor, so every fitted coefficient is zero."]
        kept = "are treatments or that " * bool(len(self.own.problem.treatments))
        kept += "the scaled lasso kept"
        return [
            f"The fitted coefficients come from least squares on the {np.count_nonzero(beta)} "
            f"predictors that {kept}. The study takes the others to be zero."
        ]

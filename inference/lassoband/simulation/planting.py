"""Cells on a data set's own X: coefficients planted in it, or fitted to its response."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import standardise
from lassoband.core.run import Run
from lassoband.families import Scatter, family_of
from lassoband.imputation.fill import filled
from lassoband.preparation.prepare import Prepared, prepare
from lassoband.simulation.cells import Setting
from lassoband.simulation.clusters import estimate_share
from lassoband.simulation.own import OwnData
from lassoband.simulation.scene import Scene, background_variance, scatter_of
from lassoband.simulation.sparse_fit import SparseFit, sparse_fit
from lassoband.simulation.tally import Facts
from lassoband.solvers.glm import likelihood_of, null_intercept
from lassoband_schemas.errors import InputError, name_some
from lassoband_schemas.simulations import SimulationRequest

_SPREAD_ZEROS = 10
_USUAL_CLUSTER_SHARE = 0.5


class Planter:
    """Every cell of a study scores the same columns, so the work on X serves them all."""

    def __init__(self, own: OwnData, settings: list[Setting], request: SimulationRequest) -> None:
        self.own, self.settings, self.request = own, settings, request

    def scene(self, setting: Setting, run: Run) -> Scene:
        self._run = run  # the first call does the slow work, and must be open to a cancel
        if self.own.problem.blanks is not None:  # the filled values stand in for the true ones
            self.own = replace(
                self.own, problem=replace(filled(self.own.problem, run), blanks=None)
            )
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
        signal = standardised[support] @ design.columns(support)
        intercept, scatter = self._intercept_and_scatter(setting)
        notes, share = self._notes(setting, beta), self._cluster_share(setting)
        background = self._background(setting, signal, scatter)
        if background:
            notes.append(
                f"The columns that are not scored also have small random effects, which add a "
                f"variance of {background:.3g} to the response. That of the noise is "
                f"{scatter.noise_sd**2:.3g}."
            )
        if design.cluster is not None:
            notes.append(f"The rows of a cluster share {share:.0%} of the noise's variance.")
        facts = Facts(
            n=design.n,
            p=len(names),
            model=design.response.model,
            sigma=scatter.noise_sd,
            names=[names[column] for column in scored],
            beta=beta[scored].tolist(),
            planted={names[column]: beta[column] for column in np.flatnonzero(beta)},
            notes=[*self.own.problem.notes, *prepared.notes, *notes],
        )
        driver = min(support, key=lambda at: prepared.columns[at], default=design.targets[0])
        scale = prepared.scale[design.targets[order]]
        signal += intercept
        return Scene(
            design, support, signal, int(driver), order, scale, facts, scatter, share, background
        )

    def _background(self, setting: Setting, signal: Floats, scatter: Scatter) -> float:
        if self.request.noise.background is None and setting.beta == "fitted":
            return self._fit.background
        return background_variance(self.request.noise, signal, scatter)

    def _cluster_share(self, setting: Setting) -> float:
        if (cluster := self.own.problem.response.cluster) is None:
            return 0.0
        if self.request.noise.cluster_share is not None:
            return self.request.noise.cluster_share
        if setting.beta != "fitted":
            return _USUAL_CLUSTER_SHARE
        share = estimate_share(self._fit.residual, cluster)
        return family_of(self.own.problem.response).latent_share(share)

    def _intercept_and_scatter(self, setting: Setting) -> tuple[float, Scatter]:
        """What the request leaves open comes from the fit, or else from the response alone."""
        observed, request = self.own.problem.response, self.request
        if setting.beta == "fitted":
            intercept, sigma, dispersion = (
                self._fit.intercept,
                self._fit.sigma,
                self._fit.dispersion,
            )
        else:
            intercept, sigma, dispersion = null_intercept(likelihood_of(observed)), 1.0, 0.0
        usual = Scatter(setting.sigma or sigma, dispersion)
        if observed.event is not None:
            usual = replace(usual, censoring=1 - float(observed.event.mean()))
        if request.baseline is not None:
            intercept = request.baseline
        return intercept, scatter_of(request.noise, usual)

    def _beta(self, setting: Setting) -> Floats:
        return self._fitted_beta if setting.beta == "fitted" else self.own.planted(setting.beta)

    @cached_property
    def _whole(self) -> Prepared:
        return self._prepare(np.empty(0, np.int64))

    @cached_property
    def _fit(self) -> SparseFit:
        return sparse_fit(self._whole.design, self._run)

    @cached_property
    def _fitted_beta(self) -> Floats:
        """Under the linear model, columns in `adjust_for` get no effect, because no method's other
        intervals depend on theirs."""
        problem, kept = self.own.problem, self._fit.kept
        beta = np.zeros(len(problem.names))
        beta[self._whole.columns[kept]] = self._fit.coefficients / self._whole.scale[kept]
        if family_of(problem.response).is_linear:
            beta[np.setdiff1d(np.flatnonzero(problem.forced), problem.treatments)] = 0.0
        return beta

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
        design = self._whole.design
        chosen = len(self._fit.kept) - design.n_forced
        unplanted = " It plants no background of small effects under this model."
        return [
            f"The true coefficients are fitted to your response. {self._fit.chosen_by} chose "
            f"{chosen} of the predictors, and the study takes those left out to be zero."
            + unplanted
            * (not family_of(design).is_linear)
        ]

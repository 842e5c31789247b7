"""Each model's response, from a study's linear predictor and its normal noise."""

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, ndtr

from benchmarks.calibration.study import Study
from benchmarks.replicates import Rng

_FEWEST_EVENTS = 10  # expected, so that few studies are refused


def _linear(study: Study, rng: Rng, is_hard: bool) -> None:
    noise = study.noise
    if is_hard:
        sigma = rng.uniform(1, 1.5)
        noise = (np.exp(sigma * noise - sigma**2 / 2) - 1) / np.sqrt(np.expm1(sigma**2))
    study.columns["y"] = study.eta + study.spread * noise


def _logistic(study: Study, rng: Rng, is_hard: bool) -> None:
    share, eta = max(0.06, _FEWEST_EVENTS / study.n) if is_hard else 0.4, study.eta
    intercept = brentq(lambda value: expit(eta + value).mean() - share, -30, 30)
    study.columns["y"] = 1 * (ndtr(-study.noise) < expit(eta + intercept))


def _poisson(study: Study, rng: Rng, is_hard: bool) -> None:
    mean, chance = rng.choice([0.5, 2, 8]) * np.exp(study.eta), ndtr(study.noise)
    size = rng.uniform(0.3, 1)
    counts = stats.nbinom(size, size / (size + mean)) if is_hard else stats.poisson(mean)
    study.columns["y"] = counts.ppf(chance)


def _cox(study: Study, rng: Rng, is_hard: bool) -> None:
    share, risk = max(0.1, _FEWEST_EVENTS / study.n) if is_hard else 0.65, np.exp(study.eta)
    time, followed = -log_ndtr(study.noise) / risk, rng.uniform(0.3, 1, study.n)
    end = brentq(lambda end: -np.expm1(-risk * end * followed).mean() - share, 1e-9, 1e9)
    study.add_role("event", 1 * (time <= end * followed))
    study.columns["y"] = np.minimum(time, end * followed)


OUTCOMES = {"linear": _linear, "logistic": _logistic, "poisson": _poisson, "cox": _cox}

"""The score test of every column in a mixed model, with its own part left out of the kinship.

With P the residual projection under V, a column's statistic is xᵀPy/√(σ²·xᵀPx). One pass gives all
the numerators. A denominator costs n², so most are taken to be one multiple of what the covariates
leave of xᵀx (Svishcheva et al. 2012), and those of the leading columns are computed.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri, stdtr

from lassoband.core.arrays import Floats, Indices
from lassoband.core.predictors import project_off
from lassoband.core.rounding import LEAST_P
from lassoband.core.run import Run, pieces
from lassoband.core.tolerances import RSS_FLOOR
from lassoband.screening.columns import READ_CELLS, Columns
from lassoband.screening.kinship import Kinship, Whitener
from lassoband.screening.leading import LeadingKinship
from lassoband.screening.null import Null
from lassoband.solvers.tails import is_clearly_not_normal, resampled_tail

_CALIBRATING = 64  # columns of each part, from which the multiple is taken
_EXACT_COST, _EXACT_CELLS = 2e11, 2e8  # columns × n², and columns × n, for exact denominators
_ALWAYS_EXACT = 3.5  # statistics from here on, whatever that costs
_SPANNED = 1e-5  # a column of which the covariates leave less is lost in single precision
_TAIL = 0.01  # a larger p-value lies where the shape of the noise hardly matters
_FEW_CARRIERS, _INSIDE = 50, 0.98  # with so few, a statistic may be the largest that is possible
_RESAMPLED_AT_ONCE = 128


@dataclass(frozen=True)
class Tests:
    """For each standardised column, or NaN."""

    estimate: Floats
    std_error: Floats
    p_value: Floats
    information: Floats  # xᵀPx
    parts_left_out: int

    @property
    def inflation(self) -> float:
        return float(chdtri(1, np.nanmedian(self.p_value)) / chdtri(1, 0.5))


def test_columns(
    columns: Columns, null: Null, kinship: Kinship | LeadingKinship | None, size: float, run: Run
) -> Tests:
    p, kinship = len(columns.scale), kinship if size else None
    parts = kinship.parts() if kinship else np.full(p, -1)
    used, counts = np.unique(parts[columns.is_tested], return_counts=True)
    scores, information, totals = np.full((3, p), np.nan)
    for part, own in zip(used, run.part(0, 0.9).parts(counts.tolist()), strict=True):
        whiten: Whitener = _unchanged
        if kinship:
            left_out = (parts[kinship.members] == part) & (part >= 0)
            whiten = kinship.whitener(size, null.roots, left_out, own.part(0, 0.3))
        some = np.flatnonzero(columns.is_tested & (parts == part))
        found = _score(columns, null, whiten, some, own.part(0.3, 1))
        scores[some], information[some], totals[some] = found
    df = null.df - 1
    if null.known_variance is None:
        left = np.maximum(totals - scores**2 / information, RSS_FLOOR * totals)
    else:  # covariates that nearly separate the cases leave residuals that are too small
        left = totals * max(null.known_variance * df / columns.n, 1.0)
    estimate, std_error = scores / information, np.sqrt(left / df / information)
    p_value = (2 * stdtr(df, -np.abs(estimate / std_error))).clip(LEAST_P)
    if is_clearly_not_normal(null.residual):
        _raise_tails(p_value, columns, null, run.part(0.9, 1))
    count = int(np.count_nonzero(used >= 0))
    return Tests(null.unit * estimate, null.unit * std_error, p_value, information, count)


def _unchanged(vectors: Floats, transposed: bool) -> Floats:
    return vectors


def _score(
    columns: Columns, null: Null, whiten: Whitener, some: Indices, run: Run
) -> tuple[Floats, Floats, float]:
    """xᵀPy and xᵀPx for these columns, and yᵀPy."""
    n, basis = columns.n, np.linalg.qr(whiten(null.basis.T, False).T)[0]
    residual = project_off(whiten(null.residual[None], False), basis)
    total = float(np.sum(residual**2))
    vectors = np.vstack([null.roots * whiten(residual, True), null.plain.T[1:]])

    def reduce(_: Indices, products: Floats) -> Floats:
        return np.array([products[:, 0], n - np.square(products[:, 1:]).sum(axis=1)])

    def exact(places: Indices, own: Run) -> Floats:
        def work(at: slice) -> Floats:
            block = whiten(null.roots * columns.read(some[places[at]]), False)
            return np.vecdot(block, block) - np.square(block @ basis).sum(axis=1)

        return np.concatenate([[], *own.map(work, pieces(len(places), max(READ_CELLS / n, 64)))])

    scores, information = np.hstack(columns.multiply(some, vectors, reduce, run.part(0, 0.6)))
    information[information < _SPANNED * n] = np.nan
    known = np.flatnonzero(~np.isnan(information))
    if not len(known) or (whiten is _unchanged and (null.roots == 1).all()):
        return scores, information, total
    spaced = known[:: max(len(known) // _CALIBRATING, 1)]
    information *= np.mean(exact(spaced, run.part(0.6, 0.6)) / information[spaced])
    squares = scores[known] ** 2 / information[known] * null.df / total
    affordable = min(_EXACT_COST / n**2, _EXACT_CELLS / n) * len(some) / len(columns.scale)
    count = max(int(affordable), np.count_nonzero(squares > _ALWAYS_EXACT**2))
    leading = np.sort(known[np.argsort(-squares, kind="stable")[:count]])
    information[leading] = exact(leading, run.part(0.6, 1))
    return scores, np.where(information > 0, information, np.nan), total


def _raise_tails(p_value: Floats, columns: Columns, null: Null, run: Run) -> None:
    """Few cases or wild values make the normal tail too thin, most of all for a rare column.

    As in SAIGE (Zhou et al. 2018), the statistic is also referred to a saddlepoint approximation
    of its distribution among unrelated rows.
    """
    residual = (null.residual - null.residual.mean()) / null.residual.std()

    def raise_some(some: Indices) -> None:
        influence = project_off(null.roots * columns.read(some), null.basis)
        influence -= influence.mean(axis=1, keepdims=True)
        influence /= np.linalg.norm(influence, axis=1, keepdims=True)
        score, residuals = -ndtri(p_value[some] / 2), np.broadcast_to(residual, influence.shape)
        inside = np.minimum(score, _INSIDE * np.abs(influence @ residual))
        score = np.where(columns.moments.carriers[some] < _FEW_CARRIERS, inside, score)
        tails = [resampled_tail(sign * influence, residuals, score) for sign in (1, -1)]
        p_value[some] = np.fmax(p_value[some], np.minimum(np.sum(tails, axis=0), 1))

    small = np.flatnonzero(p_value < _TAIL)
    size = min(_RESAMPLED_AT_ONCE, READ_CELLS / columns.n)
    run.map(raise_some, [small[at] for at in pieces(len(small), size)])

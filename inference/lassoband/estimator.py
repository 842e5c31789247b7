"""Intervals as a scikit-learn estimator."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lassoband.api import analyse
from lassoband.core.arrays import Floats, Mask
from lassoband.core.problem import Problem
from lassoband.preparation.arguments import parse_call
from lassoband.preparation.encode import encode_coded
from lassoband.reporting.results import Fit
from lassoband.tables import from_arrays
from lassoband.tables.frames import as_pandas, is_frame, read_columns, spell_index
from lassoband.tables.table import default_names
from lassoband_schemas.errors import ExactFitError, InputError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import DEFAULT_METHOD

_RIDGE_PENALTIES = np.logspace(-3, 5, 33)  # for standardised columns
_ARRAY_RULES = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}


class IntervalRegressor(RegressorMixin, BaseEstimator):
    """Linear regression with an interval for each coefficient, also when p > n.

    The parameters are those of `lassoband.intervals`; `options` holds any of its other keywords,
    such as `{"robust": True}`. A DataFrame may hold ids and categories. As everywhere in
    scikit-learn, the rows of X and y are matched by position.

    After `fit`, `table_` has a row for each coefficient, `coef_` is its column of estimates, and
    `fit_` is the whole result. An estimate that is made for an interval is not shrunk, and the sum
    of thousands of them predicts badly. So `predict` uses `model_coef_` and `intercept_`, a refit
    on the predictors that the method selected.
    """

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        level: float = 0.95,
        seed: int = 0,
        adjust_for: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        categorical: Sequence[str] | None = None,
        missing: str = "error",
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.method = method
        self.level = level
        self.seed = seed
        self.adjust_for = adjust_for
        self.exclude = exclude
        self.categorical = categorical
        self.missing = missing
        self.options = options

    def fit(self, X: Any, y: Any) -> Self:
        """Where X determines y, this warns: there are predictions, but no intervals."""
        analysis = self._parse()
        if analysis.targets is not None or analysis.treatments:
            raise InputError(
                "targets and treatments: an estimator needs every coefficient. Call intervals."
            )
        X, y = self._validate(X, y)
        self._columns = spell_index(X.columns) if is_frame(X) else default_names(X.shape[1])
        table = from_arrays(X, y)
        self._problem, self._coding = encode_coded(table, table.response, analysis)
        self._outcome: Fit | str
        try:
            self._outcome = _run(self._problem, analysis)
            kept = _columns_to_refit(self._outcome.table) | self._problem.forced
        except ExactFitError as error:
            warnings.warn(str(error), stacklevel=2)
            self._outcome, kept = str(error), np.ones(len(self._problem.names), bool)
        self.model_coef_, self.intercept_ = _refit(self._problem, kept)
        return self

    def predict(self, X: Any) -> Floats:
        return self._encode(X) @ self.model_coef_ + self.intercept_

    def mean_intervals(self, X: Any) -> pd.DataFrame:
        """The method's intervals for the mean of y at the rows of X. This runs it again."""
        rows = self._encode(X)
        analysis = self._parse(new_rows=[[]])  # a method that gives no means refuses this
        problem = replace(self._problem, new_rows={str(at): row for at, row in enumerate(rows)})
        means = _run(problem, analysis).means.drop(columns="p_value")
        return means.set_axis(X.index if isinstance(X, pd.DataFrame) else range(len(rows)))

    @property
    def fit_(self) -> Fit:
        check_is_fitted(self)
        if isinstance(self._outcome, str):
            raise AttributeError(f"There are no intervals. {self._outcome}")
        return self._outcome

    @property
    def table_(self) -> pd.DataFrame:
        return self.fit_.table

    @property
    def coef_(self) -> Floats:
        """The estimates. A column without one, such as a constant, takes `model_coef_`'s value."""
        estimates = self.table_["estimate"].to_numpy()
        return np.where(np.isnan(estimates), self.model_coef_, estimates)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _parse(self, **more: Any) -> Analysis:
        keywords = self.get_params(deep=False)
        method, options = keywords.pop("method"), keywords.pop("options")
        return parse_call(method, keywords | {"model": "linear"} | dict(options or {}) | more)

    def _validate(self, X: Any, y: Any) -> tuple[Any, Any]:
        if is_frame(X):
            X = as_pandas(X)
        else:
            X = check_array(X, ensure_min_samples=2, estimator=self, **_ARRAY_RULES)
        validate_data(self, X, y, skip_check_array=True)
        values = column_or_1d(y, warn=True)
        index = X.index if is_frame(X) and len(X) == len(values) else None
        return X, pd.Series(values, index, name=getattr(y, "name", None))

    def _encode(self, X: Any) -> Floats:
        check_is_fitted(self)
        if is_frame(X):
            frame = as_pandas(X)
            validate_data(self, frame, reset=False, skip_check_array=True)
        else:
            matrix = validate_data(self, X, reset=False, **_ARRAY_RULES)
            frame = pd.DataFrame(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
        predictors = frame.set_axis(self._columns, axis="columns")[self._coding.predictors]
        return self._coding.apply(read_columns(predictors))


def _run(problem: Problem, analysis: Analysis) -> Fit:
    (fit,) = analyse(problem, analysis).fits.values()
    return fit


def _columns_to_refit(table: pd.DataFrame) -> Mask:
    """Those that the method did not reject. It passes no verdict on copies of one another."""
    return np.array([pd.isna(verdict) or bool(verdict) for verdict in table["selected"]])


def _refit(problem: Problem, kept: Mask) -> tuple[Floats, float]:
    """Least squares on these columns, or ridge regression if they are too many for that."""
    X, y, coefficients = problem.X[:, kept], problem.y, np.zeros(len(kept))
    mean, scale = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    if kept.any():
        model = LinearRegression() if 2 * kept.sum() <= len(y) else RidgeCV(_RIDGE_PENALTIES)
        coefficients[kept] = model.fit((X - mean) / scale, y).coef_ / scale
    return coefficients, float(y.mean() - mean @ coefficients[kept])

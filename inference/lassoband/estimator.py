"""Intervals as scikit-learn estimators."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeCV
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from lassoband.core.arrays import Floats, Mask
from lassoband.core.problem import Problem
from lassoband.core.run import unwatched
from lassoband.core.signatures import documented
from lassoband.genotypes import Genotypes
from lassoband.pipeline import analyse, with_blanks_filled
from lassoband.preparation.arguments import parse_call
from lassoband.preparation.blanks import with_means
from lassoband.preparation.coding import find_level
from lassoband.preparation.encode import encode_coded
from lassoband.reporting.results import Fit
from lassoband.tables import Table, from_arrays
from lassoband.tables.frames import as_pandas, is_frame, read_columns, spell_index
from lassoband.tables.lookup import Lookup
from lassoband.tables.table import default_names, spell
from lassoband_schemas.errors import ExactFitError, InputError, name_some
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.options import DEFAULT_METHOD
from lassoband_schemas.options.base import Model

_RIDGE_PENALTIES = np.logspace(-3, 5, 33)  # for standardised columns
_LOG_ODDS_VARIANCE = 4.0  # of the prior on the coefficient of a standardised column that matters
# A column's prior spread is its inclusion probability to this power. At 1/2, the many unlikely
# columns overfit together; at 1, correlated columns that share one signal are all shrunk away.
_SHRINKAGE = 0.75
_ARRAY_RULES = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": False}

_documented = documented(
    Analysis, options='Any other keywords of `lassoband.intervals`, such as `{"robust": True}`.'
)


class _IntervalEstimator(BaseEstimator):
    """What both estimators share. A subclass's `fit` sets `_outcome` and `model_coef_`."""

    _model: ClassVar[Model]
    _outcome: Fit | str  # the result, or why there is none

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

    def mean_intervals(self, X: Any) -> pd.DataFrame:
        """The method's intervals for the mean of y at the rows of X. This runs it again.

        For a classifier that mean is the probability of `classes_[1]`.
        """
        rows = self._encode(X)
        analysis = self._parse(new_rows=[[]])  # a method that gives no means refuses this
        problem = replace(self._problem, new_rows={str(at): row for at, row in enumerate(rows)})
        means = _run(problem, analysis).means.drop(columns="p_value")
        return means.set_axis(X.index if isinstance(X, pd.DataFrame) else range(len(rows)))

    @property
    def fit_(self) -> Fit:
        """The whole result, as `lassoband.intervals` returns it."""
        check_is_fitted(self)
        if isinstance(self._outcome, str):
            raise AttributeError(f"There are no intervals. {self._outcome}")
        return self._outcome

    @property
    def table_(self) -> pd.DataFrame:
        """A row for each coefficient, with its interval."""
        return self.fit_.table

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_coef_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self.missing == "impute"
        return tags

    def _by_feature(self, estimates: Floats, refitted: Floats) -> Floats:
        """One value for each column of X, from the two values of each row of `table_`."""
        values = np.where(np.isnan(estimates), refitted, estimates)
        by_name = dict(zip(self._problem.names, values, strict=True))
        for name, dummies in self._coding.dummies.items():
            by_name[name] = max((by_name[dummy] for dummy in dummies), key=abs)
        return np.array([by_name.get(name, 0.0) for name in self._columns])

    def _parse(self, **more: Any) -> Analysis:
        keywords = self.get_params(deep=False)
        method, options = keywords.pop("method"), keywords.pop("options")
        analysis = parse_call(
            Analysis, method, keywords | {"model": self._model} | dict(options or {}) | more
        )
        if analysis.targets is not None or analysis.treatments:
            raise InputError(
                "targets and treatments: an estimator needs every coefficient. Call intervals."
            )
        if analysis.model != self._model or analysis.offset is not None:
            raise InputError(
                f"{type(self).__name__} fits the {self._model} model, without an offset. For "
                "another, call intervals."
            )
        if analysis.per_sd:
            raise InputError("per_sd: an estimator keeps the units of X. Scale X before it.")
        return analysis

    def _validate(self, X: Any, y: Any) -> tuple[Any, pd.Series]:
        X = X.to_frame() if isinstance(X, Genotypes) else X
        if is_frame(X):
            X = as_pandas(X)
        else:
            X = check_array(X, ensure_min_samples=2, estimator=self, **_ARRAY_RULES)
        validate_data(self, X, y, skip_check_array=True)
        values = column_or_1d(y, warn=True)
        index = X.index if is_frame(X) and len(X) == len(values) else None
        return X, pd.Series(values, index, name=getattr(y, "name", None))

    def _read(self, X: Any, table: Table, analysis: Analysis) -> None:
        self._columns = spell_index(X.columns) if is_frame(X) else default_names(X.shape[1])
        problem, self._coding = encode_coded(table, table.response, analysis)
        self._problem = with_blanks_filled(problem, unwatched())

    def _encode(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = X.to_frame() if isinstance(X, Genotypes) else X
        if is_frame(X):
            frame = as_pandas(X)
            validate_data(self, frame, reset=False, skip_check_array=True)
        else:
            matrix = validate_data(self, X, reset=False, **_ARRAY_RULES)
            frame = pd.DataFrame(matrix.toarray() if hasattr(matrix, "toarray") else matrix)
        predictors = frame.set_axis(self._columns, axis="columns")[self._coding.predictors]
        rows = self._coding.apply(read_columns(predictors), self.missing == "impute")
        if not np.isnan(rows).any():
            return rows
        from lassoband.imputation.fill import fill  # it loads numba

        X, blanks = with_means(np.vstack([self._problem.X, rows]), self._coding)
        return fill(X, blanks, self._problem.forced, None, unwatched())[0][len(self._problem.X) :]


@_documented
class IntervalRegressor(RegressorMixin, _IntervalEstimator):
    """Linear regression with an interval for each coefficient, also when p > n.

    The model is linear whatever values y has. A DataFrame may hold ids and categories. As
    everywhere in scikit-learn, the rows of X and y are matched by position.

    Attributes
    ----------
    table_, coef_, fit_
        The intervals, an estimate for each column of X, and the whole result.
    model_coef_, intercept_
        What `predict` uses: a refit on the predictors that the method selected. An estimate that
        is made for an interval is not shrunk, and the sum of thousands of them predicts badly.

    Examples
    --------
    >>> import lassoband
    >>> table = lassoband.example_table()
    >>> model = lassoband.IntervalRegressor().fit(table.drop(columns="y"), table["y"])
    >>> bool(model.table_.loc["gene_020", "lower"] > 0)
    True
    """

    _model = "linear"

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the numbers y on X. Where X determines y this warns, and gives no intervals."""
        analysis = self._parse()
        X, values = self._validate(X, y)
        self._read(X, from_arrays(X, values), analysis)
        try:
            self._outcome = _run(self._problem, analysis)
            kept = _not_rejected(self._outcome.table) | self._problem.forced
        except ExactFitError as error:
            warnings.warn(str(error), stacklevel=2)
            self._outcome, kept = str(error), np.ones(len(self._problem.names), bool)
        is_tall = 2 * kept.sum() <= len(self._problem.X)
        model = LinearRegression() if is_tall else RidgeCV(_RIDGE_PENALTIES)
        self.model_coef_, self.intercept_ = _refit(model, self._problem, kept.astype(float))
        return self

    def predict(self, X: Any) -> Floats:
        """The refit's mean of y at each row of X."""
        return self._encode(X) @ self.model_coef_ + self.intercept_

    @property
    def coef_(self) -> Floats:
        """The estimate of each column of X, in the order of `feature_names_in_`.

        A category has its largest difference from the reference level, and a column that is no
        predictor has 0. One without an estimate, such as a copy, takes `model_coef_`'s value.
        """
        return self._by_feature(self.table_["estimate"].to_numpy(), self.model_coef_)


@_documented
class IntervalClassifier(ClassifierMixin, _IntervalEstimator):
    """Logistic regression of two classes, with an interval for each coefficient, also when p > n.

    A DataFrame may hold ids and categories. As everywhere in scikit-learn, the rows of X and y are
    matched by position, and the classes are sorted.

    Attributes
    ----------
    classes_
        The two classes. The coefficients are log odds ratios for the second. A `reference` for y
        in `options` can turn `table_` and `fit_` round, and changes nothing else.
    table_, coef_, fit_
        The intervals with their odds ratios, the estimates as one row, and the whole result.
    model_coef_, intercept_
        What predictions use: a ridge refit, in which each predictor's prior variance grows with
        its inclusion probability. A method without those keeps what it selected.

    Examples
    --------
    >>> import lassoband
    >>> table = lassoband.example_table()
    >>> X, y = table.drop(columns="y"), table["y"] > table["y"].median()
    >>> lassoband.IntervalClassifier().fit(X, y).predict_proba(X[:3]).shape
    (3, 2)
    """

    _model = "logistic"

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classes y on X."""
        analysis = self._parse()
        X, labels = self._validate(X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(column_or_1d(y), return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, but y has {len(self.classes_):,} "
                f"class{'es' * (len(self.classes_) > 1)}: {name_some(self.classes_.tolist())}."
            )
        data = from_arrays(X, pd.Series(codes, labels.index, name=labels.name))
        analysis, self._is_turned = _with_coded_reference(analysis, data, self.classes_)
        self._read(X, data, analysis)
        self._outcome = _run(self._problem, analysis)
        if self._is_turned:  # only the table follows the reference
            turned = replace(self._problem.response, y=1 - self._problem.response.y)
            self._problem = replace(self._problem, response=turned)
        table = self._outcome.table
        chances = table["inclusion_probability"].to_numpy()
        chances = np.where(np.isnan(chances), _not_rejected(table), chances)
        spreads = np.where(self._problem.forced, 1.0, chances**_SHRINKAGE)
        model = LogisticRegression(C=_LOG_ODDS_VARIANCE, max_iter=1000)
        coefficients, intercept = _refit(model, self._problem, spreads)
        self.model_coef_, self.intercept_ = coefficients[None], np.array([intercept])
        return self

    def decision_function(self, X: Any) -> Floats:
        """The refit's log odds of `classes_[1]` at each row of X."""
        return self._encode(X) @ self.model_coef_[0] + self.intercept_[0]

    def predict_proba(self, X: Any) -> Floats:
        """(rows, 2) the probability of each class."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def predict(self, X: Any) -> np.ndarray:
        """The more probable class of each row."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(int)]

    @property
    def coef_(self) -> Floats:
        """(1, features) the log odds ratios for `classes_[1]`, laid out as the regressor's are."""
        estimates = self.table_["estimate"].to_numpy() * (-1 if self._is_turned else 1)
        return self._by_feature(estimates, self.model_coef_[0])[None]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _run(problem: Problem, analysis: Analysis) -> Fit:
    (fit,) = analyse(problem, analysis).fits.values()
    return fit


def _with_coded_reference(
    analysis: Analysis, table: Table, classes: np.ndarray
) -> tuple[Analysis, bool]:
    """The request with y's reference class as its code, and whether that is the second class."""
    levels, columns = [spell(label) for label in classes.tolist()], Lookup(table.names)
    coded = {
        name: str(levels.index(find_level(levels, level, f"reference.{name}")))
        for name, level in analysis.reference.items()
        if columns.get(name) == table.response
    }
    request = analysis.model_copy(update={"reference": analysis.reference | coded})
    return request, "1" in coded.values()


def _not_rejected(table: pd.DataFrame) -> Mask:
    """The selected columns, and those without a verdict, such as copies of one another."""
    return np.array([pd.isna(verdict) or bool(verdict) for verdict in table["selected"]])


def _refit(model: Any, problem: Problem, spreads: Floats) -> tuple[Floats, float]:
    """Fit a linear model of scikit-learn on the columns, each scaled to the given spread.

    Returns the coefficients and the intercept in the user's units. A spread of 0 omits a column.
    """
    kept = np.flatnonzero(spreads) if spreads.any() else np.arange(1)  # a model needs a column
    X, coefficients = problem.X[:, kept], np.zeros(len(spreads))
    mean = X.mean(axis=0)
    factors = spreads[kept] / np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
    model.fit((X - mean) * factors, problem.response.y, sample_weight=problem.response.weights)
    coefficients[kept] = np.ravel(model.coef_) * factors
    return coefficients, float(np.ravel(model.intercept_)[0] - mean @ coefficients[kept])

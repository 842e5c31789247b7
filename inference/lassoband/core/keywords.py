"""The keywords of the public calls, with the types that Python users may pass.

Editors complete them from here. Their meanings and defaults are in the request schemas, and
`signatures.py` puts the two together for `help()`. None always stands for the default.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

import pandas as pd
from numpy.typing import ArrayLike

from lassoband_schemas.options.base import Model

Names = str | Sequence[str] | None  # one column or pattern, or several
MethodSpec = str | Mapping[str, Any]  # a method's name, or a dict of its `name` and options


class SharedFields(TypedDict, total=False):
    """The request fields of both fits and studies."""

    model: Model | None
    event: str | ArrayLike | None
    offset: str | ArrayLike | None
    weights: str | ArrayLike | None
    treatments: Names
    targets: Names
    adjust_for: Names
    exclude: Names
    categorical: Names
    interactions: Sequence[Sequence[str]] | None
    reference: Mapping[str, Any] | None
    missing: Literal["error", "drop_rows"]
    cluster: str | None
    level: float
    seed: int
    title: str | None


class AnalysisFields(SharedFields, total=False):
    groups: Mapping[str, Names] | None
    contrasts: Mapping[str, Mapping[str, float] | pd.Series] | None
    new_rows: pd.DataFrame | Mapping[str, Any] | Sequence[Any] | ArrayLike | None
    intercept: bool
    simultaneous: bool


class TestingKeywords(TypedDict, total=False):
    """The options of the methods that give p-values."""

    robust: bool | None
    mc_tolerance: float | None
    initial: Literal["cv", "scaled_lasso"] | None
    penalty: float | None
    lambda0: Literal["quantile", "universal"] | float | None
    nodewise_penalty: float | None
    sigma: float | None
    bootstrap: Literal["residual", "wild"] | None
    resamples: int | None


class ScanKeywords(SharedFields, TestingKeywords, total=False):
    keep_below: float


class IntervalKeywords(AnalysisFields, TestingKeywords, total=False):
    """The request fields, and the options of every method."""

    correction: Literal["holm", "bh", "max_t"] | None
    family: Literal["all", "targets"] | None
    selection: bool | None
    inclusion: float | None
    tau: float | None
    penalty_prior: tuple[float, float] | None
    draws: int | None
    max_iterations: int | None
    cv_rule: Literal["1se", "min"] | None
    interval: Literal["basic", "percentile"] | None


class StudyFields(SharedFields, total=False):
    preset: str | None
    design: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
    beta: Sequence[Any] | Mapping[str, float] | Literal["fitted"] | ArrayLike | None
    baseline: float | None
    noise: Mapping[str, Any] | None
    methods: MethodSpec | Sequence[MethodSpec] | None
    method: MethodSpec | None
    replicates: int
    report: int | Names
    notes: Sequence[str] | None
    response: str | None
    traits: pd.DataFrame | None


class ReadKeywords(TypedDict, total=False):
    separator: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    sheet: str | None
    header: int | None
    transpose: bool
    keep: str | Sequence[str]
    skip: str | Sequence[str]
    labels: str | None
    text: str | Sequence[str]
    missing_marks: str | float | Sequence[str | float]
    real: str | float | Sequence[str | float]
    number_repeats: bool

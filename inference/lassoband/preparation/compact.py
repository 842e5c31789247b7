"""A request on genotypes or a large sparse matrix: which path it takes, and with which columns."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lassoband.core.arrays import Indices
from lassoband.core.compact import Compact
from lassoband.core.problem import Problem, Unscreened
from lassoband.preparation.flanks import fill_from_flanks
from lassoband.tables import Table
from lassoband.tables.genotypes import expanded
from lassoband.tables.lookup import Lookup
from lassoband_schemas.errors import InputError, LimitError
from lassoband_schemas.intervals import Analysis
from lassoband_schemas.limits import limits
from lassoband_schemas.options import DEFAULT_METHOD

Encoder = Callable[[Table, Analysis], Problem]

# What a request may hold if its columns are to be screened.
_FIELDS = {"methods", "model", "level", "seed", "title", "per_sd", "missing", "reference"}
_FIELDS |= {"targets", "adjust_for", "exclude", "categorical"}
_METHODS, _MODELS = (DEFAULT_METHOD, "marginal"), (None, "linear", "logistic")
_FEW_COLUMNS = 2000  # a screen could keep so many
_STAND_INS = 32  # columns that take the place of all, while the rest of a request is read


def needs_screening(compact: Compact, analysis: Analysis) -> bool:
    is_past = compact.cells > limits().max_cells
    if obstacle := _obstacle(analysis):
        if is_past:
            raise LimitError(
                f"{compact.cells:,} cells in X is past the limit of {limits().max_cells:,} "
                f"(LASSOBAND_MAX_CELLS) for a fit with {obstacle}. Leave that out, and the columns "
                "are screened first; or fit fewer columns."
            )
        return False
    return is_past or (compact.cells > limits().max_dense_genotypes and compact.p > _FEW_COLUMNS)


def _obstacle(analysis: Analysis) -> str | None:
    for method in analysis.methods:
        if method.name not in _METHODS:
            return f"the method {method.name}"
        if method.needs_joint or (method.fits_columns_alone and getattr(method, "robust", None)):
            return "max_t" if method.needs_joint else "robust marginal tests"
    if analysis.known_model not in _MODELS:
        return f"the model {analysis.known_model}"
    others = (field for field in Analysis.model_fields if field not in _FIELDS)
    return next((field for field in others if getattr(analysis, field)), None)


def encode_for_screening(
    table: Table, response: str | None, analysis: Analysis, encode: Encoder
) -> Problem:
    """A problem with the response, the covariates and a few columns, which can give any others."""
    compact = table.compact
    assert compact is not None
    lookup, others = Lookup(compact.about.index.tolist()), Lookup(table.names)

    def named(entries: list[str]) -> Indices:
        own = [entry for entry in entries if "*" in entry or others.get(entry) is None]
        return np.flatnonzero(compact.mask(list(lookup.matching_any(own)))) if own else np.arange(0)

    forced = named([*filter(None, [response]), *analysis.adjust_for])
    asked = np.union1d(forced, named([*(analysis.targets or []), *analysis.categorical]))
    is_free = np.ones(compact.p, bool)
    is_free[np.setdiff1d(named(analysis.exclude), asked)] = False
    if not len(kept := np.flatnonzero(is_free)):
        raise InputError("No column is left to be a predictor.")
    is_free[forced] = False
    # Calls are always filled in. A blank covariate is not, as the kept columns would then fill it.
    changes = {
        "missing": "error" if analysis.missing == "error" else "drop_rows",
        "exclude": [e for e in analysis.exclude if others.matching(e) or not lookup.matching(e)],
    }
    analysis = analysis.model_copy(update=changes)
    first = np.union1d(asked, kept[:: 1 + len(kept) // _STAND_INS])
    problem = encode(_filled(table, first), analysis)

    wanted = others.matching_any(analysis.targets or [])
    optional = [name for name in table.optional if name not in wanted]
    table = table if problem.rows is None else table.take(problem.rows)
    table = replace(table, notes=[], dropped=[], optional=optional)
    assert table.compact is not None

    def narrowed(some: Indices) -> Problem:
        """A column in `targets` is only sure to be among its targets, which are all of them."""
        every = analysis.model_copy(update={"targets": None})
        return encode(_filled(table, np.union1d(asked, some)), every)

    p, excluded = len(problem.names) - len(first) + len(kept), compact.p - len(kept)
    return replace(
        problem,
        unscreened=Unscreened(table.compact, asked, is_free, p, narrowed),
        markers=compact.about if compact.are_genotypes else None,
        notes=problem.notes + [f"Excluded {excluded:,} of the columns of X."] * bool(excluded),
    )


def _filled(table: Table, some: Indices) -> Table:
    own = expanded(table, some)
    assert table.compact is not None
    fill_from_flanks(own.numbers, table.compact, some)
    return own

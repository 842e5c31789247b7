"""A regression problem as numbers: what a table and a request come to."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.compact import Compact
from lassoband.core.memo import Memo
from lassoband.core.predictors import Screened
from lassoband.core.response import Response
from lassoband_schemas.results import Imputed, Interaction


@dataclass(frozen=True)
class Blanks:
    """The cells of X that had no value. They hold their columns' means until they are filled."""

    cells: Mask  # (columns, n) for the columns that come before the products
    sources: Indices  # for each of those, its predictor: a category's indicators share one
    products: list[tuple[int, int]]  # the two columns behind each further one
    variances: Floats | None = None  # once filled: of a blank's error, for each column
    notes: list[str] = field(default_factory=list)  # once filled


@dataclass(frozen=True)
class Unscreened:
    """Columns that are too many to fit at once. Their problem's X holds only a few of them."""

    compact: Compact  # in the problem's rows
    named: Indices  # by the request, so that they are always fitted
    is_free: Mask  # neither excluded nor forced
    p: int  # all the predictors, with those that are not compact
    narrowed: Callable[[Indices], "Problem"]  # the problem with these, and the named ones
    memo: Memo | None = None  # the screen's work on X, if other responses are to share it


@dataclass(frozen=True)
class Problem:
    """Finite values in the user's units, with categories dummy-coded and names resolved."""

    X: Floats  # (n, p) in any memory order; may be the user's own array, so never written to
    response: Response  # as the user gave it: not centred, and with its offset beside it
    names: list[str]
    response_name: str
    forced: Mask  # (p,) the treatments, and the columns in `adjust_for`
    targets: Indices  # the columns to report, ascending
    treatments: Indices = field(default_factory=lambda: np.empty(0, np.int64))  # ascending
    groups: dict[str, Indices] = field(default_factory=dict)  # as the user named them
    factors: dict[str, Indices] = field(default_factory=dict)  # each category's dummy columns
    reference: dict[str, str] = field(default_factory=dict)  # each category's reference level
    contrasts: dict[str, Floats] = field(default_factory=dict)  # (p,) multipliers each
    new_rows: dict[str, Floats] = field(default_factory=dict)  # (p,) values each
    new_offsets: dict[str, float] = field(default_factory=dict)  # of the new rows that give one
    interactions: list[Interaction] = field(default_factory=list)  # those of the treatments
    units: Floats | None = None  # (p,) the step in each column that its effect is reported for
    notes: list[str] = field(default_factory=list)
    dropped_rows: list[str] = field(default_factory=list)  # by id, or by line in the file
    rows: Indices | None = None  # those of the table that are in use, unless all are
    blanks: Blanks | None = None
    imputed: Imputed | None = None  # what the result says of them
    markers: pd.DataFrame | None = None  # by name, if the columns are from a genotype file
    unscreened: Unscreened | None = None  # before a screen
    screened: Screened | None = None  # after it
    memo: Memo = field(default_factory=Memo)  # work on X, which a copy with another y shares

    @property
    def p(self) -> int:
        return self.unscreened.p if self.unscreened else len(self.names)

    def known_shares(self) -> Floats:
        """(p,) the share of each column's values that were not blank. A product counts as whole."""
        shares = np.ones(len(self.names))
        if self.blanks is not None:
            shares[: len(self.blanks.cells)] -= self.blanks.cells.mean(axis=1)
        return shares

"""A regression problem as numbers: what a table and a request come to."""

from dataclasses import dataclass, field

import numpy as np

from lassoband.core.arrays import Floats, Indices, Mask
from lassoband.core.memo import Memo
from lassoband.core.response import Response
from lassoband_schemas.results import Interaction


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
    memo: Memo = field(default_factory=Memo)  # work on X, which a copy with another y shares

"""The response models, each written once for every method and study."""

from lassoband.core.design import Design
from lassoband.core.predictors import Predictors, is_tall
from lassoband.core.response import Response
from lassoband.families.base import Family, Scatter
from lassoband.families.cox import Cox
from lassoband.families.linear import Linear
from lassoband.families.logistic import Logistic
from lassoband.families.poisson import Poisson
from lassoband_schemas.options.base import Model

__all__ = ["FAMILIES", "Family", "Scatter", "family_of", "has_rows_enough", "is_crowded"]

_ROWS_FOR_A_PLAIN_FIT = 10  # informative ones for each column

FAMILIES: dict[Model, Family] = {
    family.model: family for family in [Linear(), Logistic(), Poisson(), Cox()]
}


def family_of(holder: Design | Response) -> Family:
    return FAMILIES[(holder.response if isinstance(holder, Design) else holder).model]


def has_rows_enough(predictors: Predictors, response: Response) -> bool:
    """Whether all the columns can be fitted at once, so that no sparsity is needed."""
    if predictors.screened:
        return False
    family = family_of(response)
    room = max(2, family.informative_rows(response) // family.rows_per_column)
    fits = predictors.p - predictors.n_forced <= room
    return fits and is_tall(predictors.n_left, predictors.p, predictors.n_forced)


def is_crowded(response: Response, columns: int) -> bool:
    """Whether a likelihood fit of so many columns may come near to separating the outcomes."""
    family = family_of(response)
    rows = family.informative_rows(response)
    return not family.is_linear and rows < _ROWS_FOR_A_PLAIN_FIT * columns

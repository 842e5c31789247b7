"""The response models, each written once for every method and study."""

from lassoband.core.design import Design
from lassoband.core.response import Response
from lassoband.families.base import Family, Scatter
from lassoband.families.cox import Cox
from lassoband.families.linear import Linear
from lassoband.families.logistic import Logistic
from lassoband.families.poisson import Poisson
from lassoband_schemas.options.base import Model

__all__ = ["FAMILIES", "Family", "Scatter", "family_of", "is_crowded"]

_ROWS_FOR_A_PLAIN_FIT = 10  # informative ones for each column

FAMILIES: dict[Model, Family] = {
    family.model: family for family in [Linear(), Logistic(), Poisson(), Cox()]
}


def family_of(holder: Design | Response) -> Family:
    return FAMILIES[(holder.response if isinstance(holder, Design) else holder).model]


def is_crowded(response: Response, columns: int) -> bool:
    """Whether a likelihood fit of so many columns may come near to separating the outcomes."""
    family = family_of(response)
    rows = family.informative_rows(response)
    return not family.is_linear and rows < _ROWS_FOR_A_PLAIN_FIT * columns

"""The response models, each written once for every method and study."""

from lassoband.core.predictors import Predictors, is_tall
from lassoband.core.response import Response
from lassoband.families.base import Family, Scatter
from lassoband.families.cox import Cox
from lassoband.families.linear import Linear
from lassoband.families.logistic import Logistic
from lassoband.families.poisson import Poisson
from lassoband_schemas.options.base import Model

__all__ = ["FAMILIES", "Family", "Scatter"]

FAMILIES: dict[Model, Family] = {
    family.model: family for family in [Linear(), Logistic(), Poisson(), Cox()]
}

_ROWS_PER_COLUMN = 5  # informative rows, in a likelihood fit; least squares needs only two rows


def has_rows_enough(predictors: Predictors, response: Response) -> bool:
    """Whether all the columns can be fitted at once, so that no sparsity is needed."""
    room = max(2, FAMILIES[response.model].informative_rows(response) // _ROWS_PER_COLUMN)
    fits = response.model == "linear" or predictors.p - predictors.n_forced <= room
    return fits and is_tall(predictors.n, predictors.p, predictors.n_forced)

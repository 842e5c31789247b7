"""The response models, each written once for every method and study."""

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

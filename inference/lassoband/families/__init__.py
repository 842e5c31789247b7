"""The response models, each written once for every method and study."""

from lassoband.families.base import Family
from lassoband.families.linear import Linear
from lassoband_schemas.options.base import Model

FAMILIES: dict[Model, Family] = {family.model: family for family in [Linear()]}

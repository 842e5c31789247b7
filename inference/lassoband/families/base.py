"""What a response model says about y."""

from abc import ABC, abstractmethod
from typing import ClassVar

from lassoband.core.response import Response
from lassoband_schemas.options.base import Model


class Family(ABC):
    """One response model. Its score and information, which inner loops need, are kernels."""

    model: ClassVar[Model]

    @abstractmethod
    def check(self, response: Response, name: str) -> None:
        """Raise an InputError if the column called `name` cannot be fitted under this model."""

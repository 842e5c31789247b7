"""Failures of the arithmetic, as errors that end one fit and leave the others running."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lassoband_schemas.errors import ConvergenceError


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except (ArithmeticError, np.linalg.LinAlgError) as cause:
        raise ConvergenceError(
            f"The method's arithmetic broke down on these data ({cause}). Look for columns that "
            "nearly copy others and for extreme values, or try another method."
        ) from cause

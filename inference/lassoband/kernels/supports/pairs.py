"""The scores that suggest which two columns might explain the response only together."""

import numpy as np

from lassoband.core.arrays import Floats, Indices
from lassoband.kernels.compile import kernel


@kernel
def match_columns(
    cross: Floats, first: int, unit: Floats, fits: Floats, excess: Floats, partners: Indices
) -> None:
    """For each row a, the later column b whose fit with it most exceeds their separate fits.

    Their correlation is unit[a] · cross[a, first + b] · unit[b], and `fits` are the residual's
    lengths along them.
    """
    gains = np.empty(len(fits))
    bits = gains.view(np.int64)  # positive floats order as their bits do, and those vectorise
    for a in range(len(cross)):
        own, scale, most = fits[a], unit[a], 0
        row, units, others = cross[a, first + a + 1 :], unit[a + 1 :], fits[a + 1 :]
        for b in range(len(others)):
            rho = scale * (row[b] * units[b])
            gain = rho * (rho * (own * own + others[b] * others[b]) - 2 * own * others[b])
            gains[b] = gain / (1.000001 - rho * rho)
        for b in range(len(others)):
            most = max(most, bits[b])
        excess[a], partners[a] = 0.0, a
        if most > 0:
            b = 0
            while bits[b] != most:
                b += 1
            excess[a], partners[a] = gains[b], a + 1 + b

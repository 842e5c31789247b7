"""Whether all the columns can be fitted at once, so that no sparsity is needed."""

from lassoband.core.predictors import Predictors, is_tall
from lassoband.core.response import Response
from lassoband.families import family_of


def has_rows_enough(predictors: Predictors, response: Response) -> bool:
    if predictors.screened or not is_tall(predictors.n_left, predictors.p, predictors.n_forced):
        return False
    family = family_of(response)
    rows = family.informative_rows(response)
    if response.cluster is not None and not family.is_linear:
        # The API imports this module and must not load numba.
        from lassoband.solvers.glm import count_copies

        rows = round(rows / count_copies(predictors, response))
    return predictors.p - predictors.n_forced <= max(2, rows // family.rows_per_column)

"""Set-up of the support sampler, which `model_averaged` and `bayesian_lasso` share."""

import numpy as np
from scipy.special import gammaln

from lassoband.core.design import Design
from lassoband.kernels.supports.chain import Chain, Posterior


def support_posterior(
    design: Design,
    inclusion: float | None = None,
    sigma: float | None = None,
    design_effect: float = 1.0,
    largest: int | None = None,
) -> Posterior:
    """The posterior over supports of the free columns, numbered from 0.

    The prior on the size is uniform up to a third of the rows, unless `inclusion` gives each
    column's own probability; then only the degrees of freedom limit the size. Rows count for
    1/`design_effect` each. `largest`, which is at most p, limits the size further.
    """
    Xt, y = design.predictors.free_columns, design.free_y
    p, df = len(Xt), round(design.df / design_effect)
    cap = min(largest or p, max(1, (df + 1) // 3) if inclusion is None else df - 1)
    sizes = np.arange(cap + 2)
    if inclusion is None:
        log_prior = gammaln(sizes + 1) + gammaln(
            np.maximum(p + design.predictors.n_ruled_out - sizes, 0) + 1
        )
    else:
        log_prior = sizes * np.log(inclusion / (1 - inclusion))
    gram = design.predictors.free_gram
    norms = np.einsum("ji,ji->j", Xt, Xt)
    total, boosts = float(y @ y), np.ones(p, np.float32)
    return Posterior(Xt, gram, norms, Xt @ y, total, df, log_prior, float(sigma or 0), boosts)


def empty_chain(posterior: Posterior) -> Chain:
    """A chain at the empty support."""
    p, cap = len(posterior.norms), len(posterior.log_prior) - 2
    return Chain(
        size=np.zeros(1, np.int64),
        members=np.zeros(cap, np.int64),
        variances=np.ones(cap),
        inverse=np.zeros((cap, cap)),
        rows=np.empty((cap, p)),
        norms=posterior.norms.copy(),
        products=posterior.products.copy(),
        rss=np.array([posterior.total]),
        weights=np.zeros(p, np.float32),
        direction=np.zeros(p),
        left=np.zeros(p),
        scratch=np.zeros((2, p), np.float32),
    )

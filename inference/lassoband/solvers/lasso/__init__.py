"""The lasso: the minimiser of ‖y − μ − Xb‖²/(2n) + λ·Σ w_j·|b_j|, solved exactly and in batches.

The w_j are called penalty factors, as in glmnet.
"""

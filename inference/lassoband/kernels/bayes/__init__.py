"""Kernels of the Bayesian lasso without selection, and of chain diagnostics."""

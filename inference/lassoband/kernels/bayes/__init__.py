"""Kernels of the Bayesian lasso's two samplers, and of chain diagnostics."""

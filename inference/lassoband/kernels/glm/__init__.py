"""Likelihoods of the logistic, Poisson and Cox models, and the fit that they share."""

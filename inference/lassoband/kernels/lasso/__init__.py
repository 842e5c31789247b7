"""The lasso's inner loops: an exact active-set method on an updated inverse factor."""

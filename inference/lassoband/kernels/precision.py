"""Limits of floating-point arithmetic that the samplers share."""

# Sums of squares are differences, so below this fraction of yᵀy they are rounding error.
RSS_FLOOR = 1e-15

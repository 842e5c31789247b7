"""Least squares on many small sets of columns."""

"""Fits of many targets, each beside many small sets of columns."""

"""Fits and searches that the methods are built from."""

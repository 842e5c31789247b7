"""Compiled inner loops. They use only one another and the constants in `core.tolerances`."""

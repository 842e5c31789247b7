"""Checks for what passes for data and is none: summaries, annotation and codes for missing."""

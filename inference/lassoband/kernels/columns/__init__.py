"""Searches among the columns: forward selection, and exact relations."""

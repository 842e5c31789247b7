"""Scans: many responses, each fitted against one X."""

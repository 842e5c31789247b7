"""Whole genomes: `python -m benchmarks.genomes STUDY`."""

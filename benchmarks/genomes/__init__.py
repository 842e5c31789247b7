"""Whole genomes: `python -m benchmarks.genomes --only STUDY`."""

"""Simulation studies.

A request becomes a `plan` of cells, cut into blocks of replicates. The `runner` turns a block into
a `tally`, and any set of tallies has a `summary`. Only the runner needs the compiled kernels.
"""

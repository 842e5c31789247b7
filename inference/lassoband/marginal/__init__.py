"""Each column alone, beside the forced ones. See docs/methods/marginal.md.

Every model starts from its null fit, which holds only the forced columns. Products of X with that
fit's residual rank all the columns at once. Those that are wanted then get fits of their own, whose
errors come from `solvers.information` as any other fit's do. X is only ever read block by block.
"""

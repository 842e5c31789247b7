"""`coverage_grid` beside the published study.

`figures.csv` holds the coverage and mean width of 95% intervals for the first ten coefficients, at
500 replicates, from Ebna Mannan (2022), A Comparison of Inference Methods in High-Dimensional
Linear Regression, University of South Carolina.
"""

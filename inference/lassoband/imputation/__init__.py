"""`missing="impute"`: regression calibration, around any method. See docs/methods/imputation.md.

`fill` replaces each blank by its expected value given the row's other predictors, and never reads
the response. What the fill misses is then unrelated to the filled values, so it acts as further
noise and not as bias. `allowance` widens the intervals by what a method cannot see of that noise.
`checks` looks for signs that the blanks are not at random.
"""

"""Whole studies drawn at random, to find where features fail together.

`factors` lists what varies, `study` holds one drawn study, `scoring` fits and scores it, and
`report` sums the scores up. `cases` has the designs in which a few rows carry a coefficient.
"""

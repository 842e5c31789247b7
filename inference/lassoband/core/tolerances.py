"""Where floating-point arithmetic stops telling a small number from zero."""

# A vector is spanned by others when they leave less than this share of its sum of squares.
SPANNED = 1e-10

# A sum of squares that is found as a difference is rounding error below this share of yᵀy.
RSS_FLOOR = 1e-15

# Residuals that are computed row by row are rounding error below this share of yᵀy.
NO_NOISE = 1e-22

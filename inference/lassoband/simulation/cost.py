"""Rough costs of replicates. They size the blocks, and no number in a result depends on them."""

from typing import NamedTuple

from lassoband_schemas.variants import Variant

_SECONDS_TO_DRAW_A_CELL = 3e-8


class Size(NamedTuple):
    n: int
    p: int
    signals: int
    scored: int


def replicate_seconds(size: Size, fixed: bool, variants: list[Variant]) -> float:
    cells = size.n * size.p
    drawing = 0.0 if fixed else _SECONDS_TO_DRAW_A_CELL * cells
    return drawing + sum(variant.method.seconds(cells, size.scored, fixed) for variant in variants)
